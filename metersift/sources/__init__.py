"""Reads a utility's exports into the input tables. Start at `export.py`."""
