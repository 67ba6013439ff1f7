"""Commands and exit statuses. Heavy libraries are imported inside the commands."""
