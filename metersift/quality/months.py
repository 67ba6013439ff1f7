"""Checks on the months of metered energy, against the months before them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from metersift.common.findings import Finding
from metersift.common.months import Month
from metersift.settings.sources import setting
from metersift.store.deliveries import MonthSummary

FEWEST_BILLS = 10
TRUNCATED_BELOW = 0.75
MISSING_ZONE_BELOW = 0.1
MOST_ZEROS = 0.9
UNIT_SHIFT = 100

Months = Mapping[Month, MonthSummary]


def months_of_zeros(delivered: Months) -> Iterator[Finding]:
    for month, summary in delivered.items():
        if summary.measured >= FEWEST_BILLS and summary.zeros >= MOST_ZEROS * summary.measured:
            yield Finding(
                "month_of_zeros",
                "critical",
                f"{summary.zeros:,} of the {summary.measured:,} bills of {month} are zero.",
                remedy="Export the month again once it has been billed.",
            )


class _Level(NamedTuple):
    month: Month
    is_new: bool
    mean_log_use: float


def _levels(months: Months, is_new: bool) -> Iterator[_Level]:
    for month, summary in months.items():
        if (with_use := summary.measured - summary.zeros) >= FEWEST_BILLS:
            yield _Level(month, is_new, summary.log_use / with_use)


def unit_shifts(delivered: Months, stored: Months) -> Iterator[Finding]:
    levels = sorted([*_levels(stored, is_new=False), *_levels(delivered, is_new=True)])
    for earlier, later in pairwise(levels):
        change = later.mean_log_use - earlier.mean_log_use
        if (earlier.is_new or later.is_new) and abs(change) > math.log(UNIT_SHIFT):
            # The advice is for the new side. Where both are new, one option cannot mend it.
            new_is_higher = (change > 0) == later.is_new
            remedy = (
                f"If the unit changed, say so: {setting('unit', 'Wh' if new_is_higher else 'MWh')}."
            )
            if earlier.is_new and later.is_new:
                remedy = "Export every month in one unit, or give each row's unit in a column."
            yield Finding(
                "unit_shift",
                "critical",
                f"Typical use in {later.month} is {math.exp(abs(change)):,.0f} times "
                f"{'higher' if change > 0 else 'lower'} than in {earlier.month}.",
                remedy=remedy,
            )
            return


def short_months(later: Months, usual: Sequence[MonthSummary]) -> list[Month]:
    fewest = min(summary.bills for summary in usual)
    if fewest < FEWEST_BILLS:
        return []
    return [month for month, summary in later.items() if summary.bills < TRUNCATED_BELOW * fewest]


def truncated_export(
    month: Month, bills: int, usual: Sequence[MonthSummary], is_all_short: bool
) -> Finding:
    fewest = min(summary.bills for summary in usual)
    return Finding(
        "truncated_export",
        "critical" if is_all_short else "warning",
        f"{month} has {bills:,} bills; recent months had at least {fewest:,}.",
        remedy="Send the whole month. If it comes in several files, send them together.",
    )


def stray_bills(strays: Months, latest: Month) -> Finding:
    counts = [f"{summary.bills:,} in {month}" for month, summary in strays.items()]
    return Finding(
        "stray_bills",
        "warning",
        f"A few bills are dated after {latest}, the latest whole month: {', '.join(counts)}. "
        "They are stored, but no queue is made for their months.",
        remedy="If their dates are wrong, withdraw the delivery and send it corrected.",
    )


def missing_zones(
    later: Sequence[Counter[str]], usual: Sequence[Counter[str]]
) -> Iterator[Finding]:
    """Each counter holds one month's bills by zone."""
    for zone in usual[-1]:
        expected = min(bills[zone] for bills in usual)
        found = max(bills[zone] for bills in later)
        if expected >= FEWEST_BILLS and found < MISSING_ZONE_BELOW * expected:
            yield Finding(
                "missing_zone",
                "critical",
                f"Zone '{zone}' has {found:,} new bills; it had at least {expected:,} a month.",
                remedy="Send that zone's bills together with these.",
            )
