"""Commands that publish and explain queues."""

from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.invocation import Invocation, checked_month
from metersift.common.errors import UsageError

if TYPE_CHECKING:
    from metersift.store.queues import Manifest

Capacity = Annotated[int | None, typer.Option(min=1, help="The queue's whole length.")]
ModelVersion = Annotated[int | None, typer.Option(min=1, help="Use this and not the champion.")]
Reproduce = Annotated[
    bool, typer.Option("--reproduce", help="Make the published queue again from its manifest.")
]
Revision = Annotated[int | None, typer.Option(min=1, help="The revision to reproduce.")]
CampaignName = Annotated[
    str | None, typer.Option(metavar="NAME", help="A queue of its own, beside the monthly one.")
]
_SHOWN_ENTRIES = 5
_SHOWN_IDS = 20

commands = typer.Typer()


@commands.command()
def score(
    context: typer.Context,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="[default: the latest month of readings]")
    ] = None,
    capacity: Capacity = None,
    model_version: ModelVersion = None,
    campaign: CampaignName = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="The campaign's customers.")
    ] = None,
    reproduce: Reproduce = False,
    revision: Revision = None,
) -> None:
    """Score on data through a month's end, and publish its queue."""
    invocation = context.obj.setting("queue.capacity", capacity)
    if where and not campaign:
        raise UsageError("--where chooses a campaign's customers.", "Add --campaign NAME.")
    how = {
        "month": checked_month(month),
        "model_version": model_version,
        "reproduce": reproduce or bool(revision),
        "revision": revision,
    }
    if campaign:
        manifest = invocation.run_flow("campaign", name=campaign, where=where, **how)
    else:
        manifest = invocation.run_flow("score", **how)
    show_queue(invocation, manifest)


@commands.command()
def run(
    context: typer.Context,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="[default: the latest month of readings]")
    ] = None,
    capacity: Capacity = None,
    model_version: ModelVersion = None,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Train even if it is not due.")
    ] = False,
    reproduce: Reproduce = False,
    revision: Revision = None,
    override: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Accept a critical finding.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Why it is accepted; kept with the delivery.")] = "",
) -> None:
    """The monthly job: ingest the inbox, retrain if it is due, score and publish."""
    from metersift.settings.ingestion import accepted_codes

    accepted_codes(override, reason)
    invocation = context.obj.setting("queue.capacity", capacity)
    how = {
        "model_version": model_version,
        "retrain": retrain,
        "reproduce": reproduce,
        "revision": revision,
        "override": override,
        "reason": reason,
    }
    for manifest in invocation.run_flow("monthly", month=checked_month(month), **how)[-1:]:
        show_queue(invocation, manifest)


def show_queue(invocation: Invocation, manifest: "Manifest") -> None:
    from metersift.cli.terminal import say, show_table
    from metersift.dispatch.feedback import result_in_words
    from metersift.language import Language
    from metersift.reports.pages import DISCLAIMER
    from metersift.store.queues import entries_in, folder_of
    from metersift.store.workspace import Workspace

    language = Language(invocation.settings().language)
    folder = folder_of(Workspace(invocation.root), manifest)
    top = entries_in(folder).head(min(_SHOWN_ENTRIES, manifest.entries))
    measure = "probability" if manifest.is_calibrated else "score"
    rows = top.assign(**{measure: top[measure].round(2)})[
        ["rank", "customer_id", measure, "reasons"]
    ]
    show_table(["rank", "customer", measure, "why"], rows.to_numpy().tolist())
    if manifest.changes:
        for name, ids in manifest.changes:
            listed = ", ".join(ids[:_SHOWN_IDS]) + (", …" if len(ids) > _SHOWN_IDS else "")
            say(f"{len(ids)} {name} since the last revision{': ' if ids else '.'}{listed}")
    for past in manifest.past_queues[-3:]:
        say(f"Queue {past.queue}: {result_in_words(past, language)}")
    say(language.say(DISCLAIMER))
    say(f"Report:    {folder / 'report.html'}")
    say(f"For crews: {folder / 'queue.xlsx'}")
    if manifest.has_losses:
        say(f"Losses:    {folder / 'losses' / 'report.html'}")


@commands.command()
def explain(
    context: typer.Context,
    customer_id: str,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="[default: the latest queue]")
    ] = None,
    campaign: CampaignName = None,
) -> None:
    """Say why a customer is, or is not, in a queue."""
    from metersift.cli.terminal import progress, say
    from metersift.common.months import Month
    from metersift.pipelines.job import reading
    from metersift.pipelines.queue.explain import explanation
    from metersift.store.queues import published_months

    job = reading(context.obj.root, context.obj.overrides)
    months = [Month.parse(month)] if month else published_months(job.workspace, campaign)
    if not months:
        raise UsageError("No queue is published yet.", "Publish one with 'metersift run'.")
    with progress("Looking the customer up"):
        lines = explanation(job, customer_id, months[-1], campaign)
    say("\n".join(lines))
