"""Which months' exports have come. It reads only manifests, so that `status` stays quick."""

from collections.abc import Sequence
from statistics import median

from metersift.common.months import Month
from metersift.store.deliveries import Delivery, deliveries_in_use, months_read, of_table
from metersift.store.queues import published_months
from metersift.store.workspace import Workspace
from metersift.tables import Table

# A month is compared with this many before it, which may differ in size by design.
_RECENT_MONTHS = 3


def arrived_months(deliveries: Sequence[Delivery], table: Table = "readings") -> list[Month]:
    """Months with about their usual bills, and not just a few early or misdated ones."""
    vouched_for = _vouched_for(of_table(deliveries, table))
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


def _vouched_for(deliveries: Sequence[Delivery]) -> set[str]:
    months: set[str] = set()
    for delivery in deliveries:
        if "truncated_export" in delivery.overrides:
            months.update(
                delivery.months if delivery.short_months is None else delivery.short_months
            )
    return months


def standing_queues(workspace: Workspace) -> list[Month]:
    """The published months, less any past the latest readings, whose bills were withdrawn."""
    arrived = arrived_months(deliveries_in_use(workspace))
    return [month for month in published_months(workspace) if arrived and month <= arrived[-1]]
