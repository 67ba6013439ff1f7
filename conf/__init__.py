"""Packaged settings and recipes."""
