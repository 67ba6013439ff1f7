"""Prefect flows: order and parameters only."""
