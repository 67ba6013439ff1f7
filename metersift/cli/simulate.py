"""The command that writes a simulated utility's tables."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from metersift.common.errors import UsageError
from metersift.common.months import Month

CUSTOMERS, MONTHS = 8000, 30

commands = typer.Typer()


@commands.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the tables.")],
    customers: Annotated[int, typer.Option(min=1)] = CUSTOMERS,
    months: Annotated[int, typer.Option(min=1, max=240)] = MONTHS,
    end: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="[default: last month]")
    ] = None,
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
    from metersift.cli.terminal import progress, say
    from metersift.pipelines.demo import month_after, write_tables
    from metersift.simulation.playthrough import Playthrough
    from metersift.simulation.utility import districts

    if without_last_month and last_month_after:
        raise UsageError("--without-last-month and --last-month-after exclude each other.")
    last = Month.parse(end) if end else last_month()
    with progress("Simulating"):
        if without_last_month or last_month_after:
            utility = Playthrough(customers, months, last, seed, to_play=1)
            part = month_after(utility, last_month_after) if last_month_after else utility.history()
            names = write_tables([part], out, as_csv)
        else:
            whole = districts(customers, months, last, seed, back_billing=True)
            names = write_tables(whole, out, as_csv)
    say(f"Wrote simulated {', '.join(names[:-1])} and {names[-1]} to {out}.")


def last_month() -> Month:
    return Month.of(date.today()).shifted(-1)
