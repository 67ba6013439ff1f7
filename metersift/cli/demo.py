"""Commands that work on a simulated utility."""

from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from metersift.cli.invocation import Invocation
from metersift.common.errors import UsageError

_DEMO_CUSTOMERS, _DEMO_MONTHS = 8000, 30
_DEMO_MARK = ".demo"

commands = typer.Typer()


def _write_utility(
    customers: int, months: int, end: str | None, seed: int, out: Path, truth: Path
) -> None:
    import logging

    import pyarrow.parquet as pq

    from metersift.common.months import Month
    from metersift.simulation.utility import districts
    from metersift.store.parts import as_arrow

    last = Month.parse(end) if end else Month.of(date.today()).shifted(-1)
    out.mkdir(parents=True, exist_ok=True)
    writers, done = {}, 0
    with ExitStack() as stack:
        for tables in districts(customers, months, last, seed, back_billing=True):
            for name, rows in tables.items():
                table = as_arrow(rows)
                if name not in writers:
                    path = (truth if name == "truth" else out) / f"{name}.parquet"
                    writers[name] = stack.enter_context(pq.ParquetWriter(path, table.schema))
                writers[name].write_table(table)
            done += len(tables["customers"])
            logging.getLogger("metersift").debug(f"Simulated {done:,} of {customers:,} customers")


@commands.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the tables.")],
    customers: Annotated[int, typer.Option(min=1)] = _DEMO_CUSTOMERS,
    months: Annotated[int, typer.Option(min=1, max=240)] = _DEMO_MONTHS,
    end: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="[default: last month]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write a simulated utility's three tables, and the hidden truth."""
    from metersift.cli.terminal import progress, say

    with progress("Simulating"):
        _write_utility(customers, months, end, seed, out, out)
    say(f"Wrote simulated readings, customers, inspections and truth to {out}.")


@commands.command()
def demo(context: typer.Context) -> None:
    """Simulate a utility and run the whole monthly job on it, in ./demo-workspace."""
    from metersift.cli.queues import show_queue
    from metersift.cli.terminal import say
    from metersift.settings import CONF, SETTINGS_FILE
    from metersift.store.deliveries import all_deliveries
    from metersift.store.inbox import waiting_files

    invocation: Invocation = context.obj
    invocation = replace(
        invocation, named_workspace=invocation.named_workspace or Path("demo-workspace")
    )
    has_settings = (invocation.root / SETTINGS_FILE).exists()
    workspace = invocation.workspace(create=True)
    if not (workspace / _DEMO_MARK).exists() and (
        all_deliveries(workspace) or waiting_files(workspace)
    ):
        raise UsageError(
            f"{invocation.root} holds data, which the demo must not mix with simulated data.",
            "Name a new folder with --workspace.",
        )
    (workspace / _DEMO_MARK).touch()
    if not has_settings:
        (workspace / SETTINGS_FILE).write_bytes((CONF / "demo.yaml").read_bytes())
    say(f"Running the monthly job on a simulated utility of {_DEMO_CUSTOMERS:,} customers.")
    with invocation.flow("monthly") as monthly:
        if not all_deliveries(workspace):
            _write_utility(
                _DEMO_CUSTOMERS, _DEMO_MONTHS, None, 0, workspace / "inbox", workspace.root
            )
        manifests = monthly()
    show_queue(invocation, manifests[-1])
    say(f"Both UIs:  metersift --workspace {invocation.root} serve")
