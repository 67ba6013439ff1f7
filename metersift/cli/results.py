"""Commands that close a case and show the return. They change no data, and start no server."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.analysis import Folder
from metersift.cli.invocation import Invocation
from metersift.common.months import Month

if TYPE_CHECKING:
    from metersift.pipelines.job import Job

commands = typer.Typer()


def _job(invocation: Invocation) -> "Job":
    from metersift.pipelines.job import reading

    return reading(invocation.root, invocation.overrides)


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
    from metersift.cli.terminal import say
    from metersift.pipelines.results.pilot import pilot_standing

    invocation = context.obj.setting("pilot.lift", lift).setting("pilot.hit_rate", hit_rate)
    say("\n".join(pilot_standing(_job(invocation))))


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
    from metersift.cli.terminal import progress, say
    from metersift.language import Language
    from metersift.pipelines.results.case import gather_case, write_case
    from metersift.reports.case_report import case_in_words

    job = _job(context.obj.setting("case.method", method))
    with progress("Looking the customer up"):
        found = gather_case(
            job, customer_id.strip(), start and start.date(), visit and visit.date()
        )
        path = write_case(job, found, out)
    say(case_in_words(found, Language(job.settings.language)))
    if found.billing and not found.claim:
        say("Choose another --method, or give the --start. The file shows what each method gives.")
    say(f"Case file: {path}")


@commands.command()
def results(
    context: typer.Context,
    first: Annotated[str | None, typer.Option("--from", metavar="YYYY-MM")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="YYYY-MM")] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Another customer column to check for fairness."),
    ] = None,
    out: Folder = None,
) -> None:
    """Show what the visits of some months brought in. By default, the last twelve months."""
    from metersift.cli.terminal import progress, say
    from metersift.language import Language
    from metersift.pipelines.results.pipeline import gather_results, write_results
    from metersift.reports.results_report import summary_in_words
    from metersift.results.trial import verdict_in_words

    first_month, last_month = (Month.parse(each) if each else None for each in (first, last))
    job = _job(context.obj)
    with progress("Gathering the visits"):
        found = gather_results(job, first_month, last_month, by or [])
        folder = write_results(job, found, out)
    language = Language(job.settings.language)
    say(" ".join(summary_in_words(found, language, job.settings.case.currency)))
    if found.pilot:
        say(verdict_in_words(found.pilot, language))
    say(f"Report: {folder / 'report.html'}")
