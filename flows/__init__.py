"""Prefect flows. Each turns its form's parameters into a call of one pipeline."""
