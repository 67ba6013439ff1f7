"""The job's sequences, each written once, as plain functions of a `Job`. None needs Prefect."""
