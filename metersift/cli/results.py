"""Commands that show losses, cases and the return. They change no data, and start no server."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from metersift.cli.invocation import BilledMonth, FirstMonth, Folder, LastMonth
from metersift.cli.terminal import progress, say, show_table
from metersift.common.loading import loading_libraries

_AREAS_SHOWN = 10

commands = typer.Typer()


@commands.command()
def losses(context: typer.Context, month: BilledMonth = None, out: Folder = None) -> None:
    """Balance supply against bills for every metered asset, and rank the areas that lose energy."""
    with progress("Balancing"):
        with loading_libraries():
            from metersift.pipelines.losses import report_losses
            from metersift.pipelines.months import month_or_latest

        job = context.obj.reading()
        last = month_or_latest(job.dataset.deliveries, month)
        folder = out or job.workspace / "reports" / f"losses-{last}"
        areas = report_losses(job, last, folder)
    rows = [
        [a.rank, a.asset_id, a.kind, a.finding, f"{a.beyond_doubt_kwh:,.0f}", f"{a.worth:,.0f}"]
        for a in areas.head(_AREAS_SHOWN).itertuples()
    ]
    show_table(["Rank", "Asset", "Kind", "Finding", "Beyond doubt, kWh", "Worth"], rows)
    say(f"Report: {folder / 'report.html'}")


@commands.command()
def pilot(
    context: typer.Context,
    lift: Annotated[
        float | None, typer.Option(help="The ratio of hit rates to show. [default: pilot.lift]")
    ] = None,
    hit_rate: Annotated[
        float | None, typer.Option(help="Your list's, such as 0.12. [default: from past visits]")
    ] = None,
) -> None:
    """Say how many visits a pilot against your own list needs, or who won it."""
    from metersift.pipelines.results.pilot import pilot_in_words

    invocation = context.obj.setting("pilot.lift", lift).setting("pilot.hit_rate", hit_rate)
    say("\n".join(pilot_in_words(invocation.reading())))


@commands.command()
def case(
    context: typer.Context,
    customer_id: str,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="[default: in the workspace's reports/]")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="mean_before, highest_before, after_repair or similar_customers. "
            "[default: case.method]",
        ),
    ] = None,
    start: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d", "%Y-%m"], help="When the theft began. [default: from the bills]"
        ),
    ] = None,
    visit: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The fraud to bill. [default: the latest]"),
    ] = None,
) -> None:
    """Write a customer's file, with the back-billing of a found fraud."""
    from metersift.pipelines.results.case import gather_case, write_case
    from metersift.reports.case import case_in_words

    job = context.obj.setting("case.method", method).reading()
    with progress("Looking the customer up"):
        found = gather_case(
            job, customer_id.strip(), start and start.date(), visit and visit.date()
        )
        path = write_case(job, found, out)
    say(case_in_words(found, job.language))
    if found.billing and not found.claim:
        say("Choose another --method, or give the --start. The file shows what each method gives.")
    say(f"Case file: {path}")


@commands.command()
def results(
    context: typer.Context,
    first: FirstMonth = None,
    last: LastMonth = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Another customer column to check for fairness."),
    ] = None,
    out: Folder = None,
) -> None:
    """Show what the visits of some months brought in. By default, the last twelve months."""
    from metersift.pipelines.results.pipeline import gather_results, write_results
    from metersift.reports.results import summary_in_words
    from metersift.results.pilot import verdict_in_words

    job = context.obj.reading()
    with progress("Gathering the visits"):
        found = gather_results(job, first, last, by or [])
        folder = write_results(job, found, out)
    say(" ".join(summary_in_words(found, job.language, job.settings.case.currency)))
    if found.pilot:
        say(verdict_in_words(found.pilot, job.language))
    say(f"Report: {folder / 'report.html'}")
