"""Commands that publish and explain queues."""

from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.invocation import Invocation, checked_month
from metersift.common.errors import UsageError

if TYPE_CHECKING:
    from metersift.store.queues import Manifest

Capacity = Annotated[int | None, typer.Option(min=1, help="The queue's whole length.")]
ModelVersion = Annotated[int | None, typer.Option(min=1, help="Use this and not the champion.")]
_SHOWN_ENTRIES = 5
_SHOWN_IDS = 20

commands = typer.Typer()


@commands.command()
def score(
    context: typer.Context,
    month: Annotated[str, typer.Option(metavar="YYYY-MM", help="The last month of bills to use.")],
    capacity: Capacity = None,
    model_version: ModelVersion = None,
) -> None:
    """Score on data through a month's end, and publish its queue."""
    invocation = context.obj.setting("queue.capacity", capacity)
    show_queue(
        invocation,
        invocation.run_flow("score", month=checked_month(month), model_version=model_version),
    )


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
    reproduce: Annotated[
        bool, typer.Option("--reproduce", help="Make the published queue again from its manifest.")
    ] = False,
    revision: Annotated[int | None, typer.Option(min=1, help="The revision to reproduce.")] = None,
) -> None:
    """The monthly job: ingest the inbox, retrain if it is due, score and publish."""
    invocation = context.obj.setting("queue.capacity", capacity)
    how = {
        "model_version": model_version,
        "retrain": retrain,
        "reproduce": reproduce,
        "revision": revision,
    }
    for manifest in invocation.run_flow("monthly", month=checked_month(month), **how)[-1:]:
        show_queue(invocation, manifest)


def show_queue(invocation: Invocation, manifest: "Manifest") -> None:
    from metersift.cli.terminal import say, show_table
    from metersift.reports.pages import DISCLAIMER
    from metersift.stages.queue_inputs import entries_in

    folder = invocation.root / "queue" / manifest.month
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
        lift = (
            "; lift over random {:.1f} to {:.1f}".format(*past.lift_interval)
            if past.lift_interval
            else ""
        )
        say(
            f"Queue {past.queue}: {past.frauds} frauds in {past.visits} ranked visits, "
            f"{past.random_frauds} in {past.random_visits} random ones{lift}; "
            f"{past.recovered_kwh:,.0f} kWh recovered."
        )
    say(f"{DISCLAIMER}\nReport:    {folder / 'report.html'}\nFor crews: {folder / 'queue.xlsx'}")


@commands.command()
def explain(
    context: typer.Context,
    customer_id: str,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="[default: the latest queue]")
    ] = None,
) -> None:
    """Say why a customer is, or is not, in a queue."""
    from metersift.cli.models import open_registry
    from metersift.cli.terminal import progress, say
    from metersift.common.months import Month
    from metersift.stages.explanation import explanation
    from metersift.store.queues import published_months, revision_folder

    invocation: Invocation = context.obj
    workspace = invocation.workspace()
    months = [Month.parse(month)] if month else published_months(workspace)
    if not months:
        raise UsageError("No queue is published yet.", "Publish one with 'metersift run'.")

    def load_model(version: int) -> object:
        registry = open_registry(workspace)
        return registry.load(registry.version(version))

    with progress("Looking the customer up"):
        folder = revision_folder(workspace, months[-1], None)
        lines = explanation(workspace, invocation.settings(), folder, customer_id, load_model)
    say("\n".join(lines))
