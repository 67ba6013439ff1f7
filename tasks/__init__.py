"""The stages as Prefect tasks: retries, logging, and what the operator is shown."""
