"""Prefect tasks: retries, logging and I/O, one module a stage."""
