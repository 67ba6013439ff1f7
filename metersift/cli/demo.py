"""Commands that simulate a utility."""

import logging
import os
import shlex
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from metersift.cli.invocation import Invocation, month_option
from metersift.cli.queues import show_queue
from metersift.cli.terminal import progress, quiet_below, say
from metersift.common.errors import require_alone
from metersift.common.loading import loading_libraries
from metersift.common.months import Month

_DEMO_CUSTOMERS, _MONTHS = 6000, 30

commands = typer.Typer()


@commands.command()
def demo(context: typer.Context) -> None:
    """Simulate a utility and run the monthly job on it for four months, in ./demo-workspace."""
    with loading_libraries():
        from metersift.pipelines import demo as story
        from metersift.pipelines.demo_month import begin_the_month

    root = context.obj.named_workspace or Path("demo-workspace")
    invocation: Invocation = replace(context.obj, named_workspace=root)
    story.create_workspace(root)
    say(f"Running the monthly job on a simulated utility of {_DEMO_CUSTOMERS:,} customers.")
    with invocation.flow("monthly") as monthly:
        with quiet_below(logging.ERROR), invocation.writing() as job:
            for past in story.play_past_months(job, _DEMO_CUSTOMERS, _MONTHS, _last_month()):
                say(f"{past.month}: {past.entries} visits, made by simulated crews.")
        with quiet_below(logging.WARNING):
            latest = monthly()[-1]
    say(f"{latest.month}: {latest.entries} visits to make.")
    show_queue(invocation, latest.month)
    with progress("Gathering the results"):
        results, case = story.write_results_and_a_case(invocation.reading())
        logins = begin_the_month(invocation.reading(), latest)
    say(f"Results:   {os.path.relpath(results)}")
    if case:
        say(f"One case:  {os.path.relpath(case)}")
    # By its path, since `make demo` puts nothing on the PATH.
    program = os.path.relpath(Path(sys.executable).with_name("metersift"))
    say("\nThe crews have begun the month. To see it in the web app, with Prefect and MLflow:")
    say(f"  {shlex.join([program, '--workspace', str(root), 'serve'])}")
    if logins:
        say(f"Sign in as {logins}")


@commands.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the tables.")],
    customers: Annotated[int, typer.Option(min=1)] = 8000,
    months: Annotated[int, typer.Option(min=1, max=240)] = _MONTHS,
    end: Annotated[Month | None, month_option(help="[default: last month]")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write CSV and not Parquet.")] = False,
    without_last_month: Annotated[
        bool, typer.Option("--without-last-month", help="Stop one month before --end.")
    ] = False,
    last_month_after: Annotated[
        Path | None,
        typer.Option(metavar="QUEUE.csv", help="Write that month, with this queue's outcomes."),
    ] = None,
) -> None:
    """Write a simulated utility's tables, and the hidden truth."""
    from metersift.pipelines.simulate import month_after, write_tables
    from metersift.simulation.playthrough import Playthrough
    from metersift.simulation.utility import districts

    if without_last_month:
        require_alone("without-last-month", last_month_after=last_month_after)
    last = end or _last_month()
    with progress("Simulating"):
        if without_last_month or last_month_after:
            utility = Playthrough(customers, months, last, seed, to_play=1)
            part = month_after(utility, last_month_after) if last_month_after else utility.history()
            names = write_tables([part], out, as_csv)
        else:
            whole = districts(customers, months, last, seed, back_billing=True)
            names = write_tables(whole, out, as_csv)
    say(f"Wrote simulated {', '.join(names[:-1])} and {names[-1]} to {out}.")


def _last_month() -> Month:
    return Month.of(date.today()).shifted(-1)
