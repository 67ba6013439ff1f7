"""Which months' exports have come. It reads only manifests, so that `status` stays quick."""

from collections.abc import Sequence
from statistics import median

from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.store.deliveries import Delivery, deliveries_in_use, months_read, of_table
from metersift.store.queues import published_months
from metersift.store.workspace import Workspace
from metersift.tables import Table

# A month is compared with this many before it, which may differ in size by design.
_RECENT_MONTHS = 3


def arrived_months(deliveries: Sequence[Delivery], table: Table = "readings") -> list[Month]:
    """Months with about their usual bills, and not just a few early or misdated ones."""
    overridden = (d for d in of_table(deliveries, table) if "truncated_export" in d.overrides)
    vouched_for = {month for delivery in overridden for month in delivery.short_months}
    arrived: list[Month] = []
    counts: list[int] = []
    usual = recent = 0.0
    for month, summary in months_read(deliveries, table).items():
        if not summary.bills:
            continue
        if str(month) in vouched_for:
            counts, usual = [], 0
        is_usual = summary.bills >= usual / 2
        # Stray bills also resemble the strays before them, but they are far fewer.
        is_lasting_fall = summary.bills >= max(recent / 2, usual / 5)
        counts.append(summary.bills)
        recent = median(counts[-_RECENT_MONTHS:])
        if is_usual or is_lasting_fall:
            arrived.append(month)
            usual = recent
    return arrived


def month_or_latest(deliveries: Sequence[Delivery], asked: Month | None = None) -> Month:
    """The month asked for, or else the latest one. Refuses a month whose bills have not come."""
    arrived = arrived_months(deliveries)
    if asked in arrived or (arrived and asked is None):
        return asked or arrived[-1]
    if asked is None:
        raise MetersiftError("There are no readings.", "Ingest the billing export first.")
    if arrived and asked < arrived[0]:
        raise MetersiftError(
            f"{asked} is before the readings, which run from {arrived[0]} to {arrived[-1]}.",
            "Name one of those months, or ingest older bills.",
        )
    if arrived and asked < arrived[-1]:
        raise MetersiftError(
            f"The readings have few bills or none for {asked}.",
            "Ingest that month's export, or name another month.",
        )
    latest = f"The latest month of readings is {arrived[-1]}." if arrived else "There are none yet."
    raise MetersiftError(
        f"The export for {asked} has not come. {latest}", "Put it in the inbox and run again."
    )


def queues_in_force(workspace: Workspace) -> list[Month]:
    """The published months, less any past the latest readings, whose bills were withdrawn."""
    arrived = arrived_months(deliveries_in_use(workspace))
    return [month for month in published_months(workspace) if arrived and month <= arrived[-1]]
