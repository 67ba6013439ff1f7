"""Removing one customer from the workspace. `pipeline.py` has the sequence."""
