"""Alembic's folder: how the tables came to be as `schema.py` has them."""
