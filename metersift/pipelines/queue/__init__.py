"""From stored deliveries to a published queue. `pipeline.py` has the sequence."""
