"""Runs a pipeline's steps as Prefect tasks, and shows the operator how the run went."""
