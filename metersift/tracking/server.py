"""MLflow's own server, for its UI."""

from collections.abc import Sequence

from mlflow.cli import cli


def run_server(arguments: Sequence[str]) -> None:
    cli.main(["server", *arguments])
