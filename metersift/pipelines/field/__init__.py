"""Field work on record: orders placed, reports and payments taken in, and cases moved."""
