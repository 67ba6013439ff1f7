"""One customer's case file, and the back-billing of a fraud that was found. No I/O."""
