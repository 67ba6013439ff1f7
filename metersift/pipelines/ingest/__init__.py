"""From files or a database to stored deliveries. `pipeline.py` has the sequence."""
