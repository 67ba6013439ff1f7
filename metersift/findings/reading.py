"""Findings about reading a file: what keeps it from being read, and rows that are not data."""
