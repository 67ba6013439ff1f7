"""Starting, watching and stopping Prefect, MLflow and the runner."""
