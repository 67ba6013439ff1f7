"""The command that runs a few months of a simulated utility."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from metersift.cli import simulate
from metersift.cli.invocation import Invocation
from metersift.common.errors import UsageError

if TYPE_CHECKING:
    from metersift.store.workspace import Workspace

_CUSTOMERS = 6000
_DEMO_MARK = ".demo"

commands = typer.Typer()
commands.add_typer(simulate.commands)


@commands.command()
def demo(context: typer.Context) -> None:
    """Simulate a utility and run the monthly job on it for four months, in ./demo-workspace."""
    from metersift.cli.queues import show_queue
    from metersift.cli.terminal import say
    from metersift.store.deliveries import all_deliveries

    invocation: Invocation = context.obj
    invocation = replace(
        invocation, named_workspace=invocation.named_workspace or Path("demo-workspace")
    )
    workspace = _demo_workspace(invocation)
    say(f"Running the monthly job on a simulated utility of {_CUSTOMERS:,} customers.")
    with invocation.flow("monthly") as monthly:
        if not all_deliveries(workspace):
            _play_past_months(invocation)
        manifests = monthly()
    show_queue(invocation, manifests[-1])
    _show_results(invocation)
    say(f"Both UIs:  metersift --workspace {invocation.root} serve")


def _demo_workspace(invocation: Invocation) -> "Workspace":
    from metersift.settings import CONF, SETTINGS_FILE
    from metersift.store.deliveries import all_deliveries
    from metersift.store.inbox import waiting_files

    has_settings = (invocation.root / SETTINGS_FILE).exists()
    workspace = invocation.workspace(create=True)
    has_data = all_deliveries(workspace) or waiting_files(workspace)
    if has_data and not (workspace / _DEMO_MARK).exists():
        raise UsageError(
            f"{invocation.root} holds data, which the demo must not mix with simulated data.",
            "Name a new folder with --workspace.",
        )
    (workspace / _DEMO_MARK).touch()
    if not has_settings:
        (workspace / SETTINGS_FILE).write_bytes((CONF / "demo.yaml").read_bytes())
    return workspace


def _play_past_months(invocation: Invocation) -> None:
    from metersift.pipelines.demo import play_past_months
    from metersift.pipelines.job import writing

    with writing(invocation.root, invocation.overrides) as job:
        play_past_months(job, _CUSTOMERS, simulate.MONTHS, simulate.last_month())


def _show_results(invocation: Invocation) -> None:
    from metersift.cli.terminal import progress, say
    from metersift.pipelines.demo import write_results_and_a_case
    from metersift.pipelines.job import reading

    with progress("Gathering the results"):
        results, case = write_results_and_a_case(reading(invocation.root, invocation.overrides))
    say(f"Results:   {os.path.relpath(results)}")
    if case:
        say(f"One case:  {os.path.relpath(case)}")
