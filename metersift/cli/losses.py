"""The command that balances the network's energy."""

from pathlib import Path
from typing import Annotated

import typer

from metersift.common.loading import loading_libraries

_AREAS_SHOWN = 10

commands = typer.Typer()


@commands.command()
def losses(
    context: typer.Context,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="[default: the latest month of readings]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="[default: the workspace's reports/]")
    ] = None,
) -> None:
    """Balance supply against bills for every metered asset, and rank the areas that lose energy."""
    from metersift.cli.terminal import progress, say, show_table
    from metersift.common.months import Month

    last = Month.parse(month) if month else None
    with progress("Balancing"):
        with loading_libraries():
            from metersift.language import Language
            from metersift.pipelines.job import reading
            from metersift.pipelines.losses import month_to_balance, report_losses

        job = reading(context.obj.root, context.obj.overrides)
        last = month_to_balance(job, last)
        folder = out or job.workspace / "reports" / f"losses-{last}"
        areas = report_losses(job, last, folder)

    number = Language().number
    show_table(
        ["Rank", "Asset", "Kind", "Finding", "Beyond doubt, kWh", "Worth"],
        (
            [a.rank, a.asset_id, a.kind, a.finding, number(a.beyond_doubt_kwh), number(a.worth)]
            for a in areas.head(_AREAS_SHOWN).itertuples()
        ),
    )
    say(f"Report: {folder / 'report.html'}")
