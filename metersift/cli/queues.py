"""Commands that publish and explain queues."""

from typing import Annotated

import typer

from metersift.cli.invocation import BilledMonth, Invocation, month_option
from metersift.cli.terminal import progress, say, show_table
from metersift.common.errors import UsageError, require_alone
from metersift.common.months import Month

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

commands = typer.Typer()


@commands.command()
def score(
    context: typer.Context,
    month: BilledMonth = None,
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
    if where and not campaign:
        raise UsageError("--where chooses a campaign's customers.", "Add --campaign NAME.")
    if reproduce or revision:
        require_alone("reproduce", model_version=model_version, capacity=capacity, where=where)
    manifest = context.obj.setting("queue.capacity", None if campaign else capacity).run_flow(
        "campaign" if campaign else "score",
        name=campaign,
        where=where,
        capacity=capacity if campaign else None,
        month=month,
        model_version=model_version,
        reproduce=reproduce,
        revision=revision,
    )
    show_queue(context.obj, manifest.month, manifest.campaign)


@commands.command()
def run(
    context: typer.Context,
    month: BilledMonth = None,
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
    if reproduce or revision:
        require_alone("reproduce", model_version=model_version, capacity=capacity, retrain=retrain)
    manifests = context.obj.setting("queue.capacity", capacity).run_flow(
        "monthly",
        month=month,
        model_version=model_version,
        retrain=retrain,
        reproduce=reproduce,
        revision=revision,
        accept_findings=override,
        reason=reason,
    )
    if manifests:
        show_queue(context.obj, manifests[-1].month)


def show_queue(invocation: Invocation, month: str, campaign: str | None = None) -> None:
    from metersift.pipelines.queue.announcing import queue_in_brief

    top, lines = queue_in_brief(invocation.reading(), Month.parse(month), campaign, _SHOWN_ENTRIES)
    show_table(list(top.columns), top.to_numpy().tolist())
    say("\n".join(lines))


@commands.command()
def explain(
    context: typer.Context,
    customer_id: str,
    month: Annotated[Month | None, month_option(help="[default: the latest queue]")] = None,
    campaign: CampaignName = None,
) -> None:
    """Say why a customer is, or is not, in a queue."""
    from metersift.pipelines.queue.explain import explanation

    with progress("Looking the customer up"):
        lines = explanation(context.obj.reading(), customer_id, month, campaign)
    say("\n".join(lines))
