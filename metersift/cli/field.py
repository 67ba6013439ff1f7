"""Commands by which the office orders visits and records what they found."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import typer

from metersift.cli.terminal import say
from metersift.common.errors import UsageError
from metersift.fieldwork.records import Subject

Customer = Annotated[str | None, typer.Argument(metavar="[CUSTOMER_ID]")]
Asset = Annotated[str | None, typer.Option(metavar="ID", help="A transformer or other asset.")]
Place = Annotated[str | None, typer.Option(metavar="TEXT", help="A place that has no account.")]
Crew = Annotated[str | None, typer.Option(metavar="NAME")]
Note = Annotated[str | None, typer.Option(metavar="TEXT")]
Outcome = StrEnum("Outcome", ["fraud", "fault", "clean", "no_access"])

commands = typer.Typer()


def _subject(*names: str | None) -> Subject:
    given = [name.strip() if name else None for name in names]
    if sum(map(bool, given)) != 1:
        raise UsageError("Name one of a customer's id, --asset and --place.")
    return Subject.of(*given)


@commands.command()
def order(
    context: typer.Context,
    customer_id: Customer = None,
    asset: Asset = None,
    place: Place = None,
    crew: Crew = None,
    day: Annotated[
        int | None, typer.Option(min=1, max=999, help="Which of the crew's days.")
    ] = None,
    note: Note = None,
) -> None:
    """Order one visit, outside the queue: to a customer, a transformer or a place."""
    from metersift.pipelines.field.orders import order_visit

    subject = _subject(customer_id, asset, place)
    say(f"Order {order_visit(context.obj.reading(), subject, note, crew, day).id} is open.")


@commands.command()
def cancel(
    context: typer.Context,
    order_id: Annotated[int, typer.Argument(max=2**31 - 1, help="As 'export orders' lists it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Kept with the order.")],
) -> None:
    """Cancel an open order. A report that still comes for it is kept."""
    from metersift.pipelines.field.orders import cancel_order

    cancel_order(context.obj.reading(), order_id, reason)
    say(f"Order {order_id} is cancelled.")


@commands.command()
def visit(
    context: typer.Context,
    customer_id: Customer = None,
    asset: Asset = None,
    place: Place = None,
    on: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            help="[default: with --outcome, an unsettled visit, or today if it cannot be a "
            "correction; else the latest visit]",
        ),
    ] = None,
    outcome: Outcome | None = None,
    is_confirmed: Annotated[bool | None, typer.Option("--confirmed/--unconfirmed")] = None,
    recovered_kwh: Annotated[float | None, typer.Option(min=0, max=1e10)] = None,
    connections_removed: Annotated[int | None, typer.Option(min=0)] = None,
    accounts_opened: Annotated[int | None, typer.Option(min=0)] = None,
    crew: Crew = None,
    note: Note = None,
) -> None:
    """Record a visit, correct one, or settle one whose reports disagree."""
    from metersift.pipelines.field.visits import record_visit

    made = record_visit(
        context.obj.reading(),
        _subject(customer_id, asset, place),
        on and on.date(),
        outcome=outcome and outcome.value,
        is_confirmed=is_confirmed,
        recovered_kwh=recovered_kwh,
        connections_removed=connections_removed,
        accounts_opened=accounts_opened,
        crew=crew,
        note=note,
    )
    found = f"{made.outcome}{', unconfirmed' * (made.is_confirmed is False)}"
    sent_by = f"It answers order {made.order_id}." if made.order_id else "No order sent it."
    say(f"The visit of {made.inspected_on} stands as: {found}. {sent_by}")
