"""Checks on the months of metered energy, against the months before them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from metersift.common.months import Month
from metersift.findings import Finding
from metersift.findings import deliveries as kinds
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
            yield kinds.MONTH_OF_ZEROS(zeros=summary.zeros, bills=summary.measured, month=month)


class _Level(NamedTuple):
    month: Month
    is_new: bool
    mean_log_use: float

    def __str__(self) -> str:
        return f"{self.month} as {'sent' if self.is_new else 'stored'}"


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
            is_within = earlier.is_new and later.is_new
            yield (kinds.UNIT_SHIFT_WITHIN_FILES if is_within else kinds.UNIT_SHIFT)(
                month=later,
                ratio=math.exp(abs(change)),
                higher_or_lower="higher" if change > 0 else "lower",
                earlier_month=earlier,
                option=setting("unit", "Wh" if new_is_higher else "MWh"),
            )
            return


def short_months(later: Months, usual: Sequence[MonthSummary]) -> list[Month]:
    fewest = min(summary.bills for summary in usual)
    if fewest < FEWEST_BILLS:
        return []
    return [month for month, summary in later.items() if summary.bills < TRUNCATED_BELOW * fewest]


def truncated_export(
    later: Months, usual: Sequence[MonthSummary], latest: Month
) -> Iterator[Finding]:
    """The first short month, unless it is after the `latest` whole one and so holds only strays."""
    short, fewest = short_months(later, usual), min(summary.bills for summary in usual)
    if short and short[0] <= latest:
        is_all_short = len(short) == len(later)
        kind = kinds.TRUNCATED_EXPORT if is_all_short else kinds.SHORT_MONTH_BESIDE_WHOLE_ONES
        yield kind(month=short[0], bills=later[short[0]].bills, fewest=fewest)


def stray_bills(later: Months, latest: Month) -> Iterator[Finding]:
    strays = {month: each.bills for month, each in later.items() if month > latest and each.bills}
    if counts := ", ".join(f"{bills:,} in {month}" for month, bills in strays.items()):
        yield kinds.STRAY_BILLS(month=latest, counts=counts)


def missing_zones(
    later: Sequence[Counter[str]], usual: Sequence[Counter[str]]
) -> Iterator[Finding]:
    """Each counter holds one month's bills by zone."""
    for zone in usual[-1]:
        expected = min(bills[zone] for bills in usual)
        found = max(bills[zone] for bills in later)
        if expected >= FEWEST_BILLS and found < MISSING_ZONE_BELOW * expected:
            yield kinds.MISSING_ZONE(zone=zone, bills=found, fewest=expected)
