"""Commands that show losses, cases and the return, and move a case. They start no server."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from metersift.cli.invocation import BilledMonth, FirstMonth, Folder, LastMonth
from metersift.cli.terminal import progress, say, show_table
from metersift.common.errors import UsageError
from metersift.common.loading import loading_libraries

_AREAS_SHOWN = 10
MoveKind = StrEnum("MoveKind", "notice appeal decision instalments payment reversal write-off drop")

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
        Path | None,
        typer.Option(
            metavar="FILE",
            help="F.html, or F.xlsx for the sum with live formulas. "
            "[default: in the workspace's reports/]",
        ),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="auto, seasonal, mean_before, highest_before, after_repair, highest_after, "
            "similar_customers or contracted_power. [default: case.method]",
        ),
    ] = None,
    start: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d", "%Y-%m"], help="When the loss began. [default: from the bills]"
        ),
    ] = None,
    visit: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="Which of several cases. [default: the latest]"),
    ] = None,
    record: Annotated[MoveKind | None, typer.Option(help="Move the case first.")] = None,
    on: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            help="The day of the move [default: today], or of the first instalment.",
        ),
    ] = None,
    amount: Annotated[
        float | None,
        typer.Option(
            help="What is paid, reversed or written off; what a decision leaves owed, where 0 "
            "overturns the finding; or a notice's amount, set by hand."
        ),
    ] = None,
    instalments: Annotated[
        int | None, typer.Option(min=1, max=600, help="How many, a month apart.")
    ] = None,
) -> None:
    """Write a customer's file, with the back-billing of a fraud or fault, or move their case."""
    from metersift.pipelines.field.cases import Move, is_notified, record_move
    from metersift.pipelines.results.case import gather_case, notice_beside, standing_of, write_case
    from metersift.reports.case import case_in_words, reissues_in_words, state_in_words, sums_of

    if not record and (on, amount, instalments) != (None, None, None):
        raise UsageError("--on, --amount and --instalments need --record.")
    job = context.obj.setting("case.method", method).reading()
    customer_id, language = customer_id.strip(), job.language
    began, visited_on = start and start.date(), visit and visit.date()
    with progress("Looking the customer up"):
        if (start or method) and is_notified(job, customer_id, visited_on):
            raise UsageError(
                "The notice froze this claim, so --method and --start cannot change it."
            )
        if record:
            move = Move(record.value, on and on.date(), amount, instalments)
            record_move(job, customer_id, move, began, visited_on)
            say(f"Recorded: {record.value}.")
        file = gather_case(job, customer_id, began, visited_on)
        path = write_case(job, file, out)
    if not file.notice or record == "notice":
        say(f"{case_in_words(file, language)} {reissues_in_words(file, language)}".strip())
    if file.billing and not (file.claim or file.notice):
        say("Choose another --method, or give the --start. The file shows what each method gives.")
    if standing := standing_of(job, file):
        say(state_in_words(file, standing, language))
        for name, value in sums_of(standing, file.rule.currency, language):
            say(f"{name}: {value}")
    say(f"Case file: {path}")
    if file.notice:
        say(f"Notice: {notice_beside(path)}")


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
    say("\n".join(summary_in_words(found, job.language, job.settings.case.currency)))
    if found.pilot:
        say(verdict_in_words(found.pilot, job.language))
    say(f"Report: {folder / 'report.html'}")
