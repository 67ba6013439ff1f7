"""Checks on a delivery as a whole, against the deliveries before it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from metersift.common.findings import Finding
from metersift.common.months import Month
from metersift.settings.sources import setting
from metersift.store.deliveries import (
    Delivery,
    MonthSummary,
    arrived_months,
    months_read,
    of_table,
)

FEWEST_BILLS = 10
TRUNCATED_BELOW = 0.75
UNIT_SHIFT = 100
# Four months cover the longest usual reading cycle, whose months differ in size by design.
_REFERENCE_MONTHS = 4


def row_findings(
    delivery: Delivery, verdicts: Sequence[Finding], max_bad_share: float
) -> Iterator[Finding]:
    def commonest(severity: str) -> str:
        causes = [each for each in verdicts if each.severity == severity]
        return f" Most often: {max(causes, key=lambda each: each.count)}" if causes else ""

    judged = delivery.rows_stored + delivery.rows_quarantined
    if delivery.rows_quarantined > max_bad_share * judged:
        yield Finding(
            "too_many_bad_rows",
            "critical",
            f"{delivery.rows_quarantined:,} of {judged:,} rows are bad; "
            f"ingest.max_bad_share allows {max_bad_share:.0%}.{commonest('warning')}",
        )
    if not delivery.rows_stored:
        yield Finding("no_rows", "critical", f"No row is left to store.{commonest('info')}")


def id_findings(counts: Counter[str], is_customers: bool) -> Iterator[Finding]:
    ids, strangers, lost_zeros = counts["ids"], counts["strangers"], counts["lost_zeros"]
    if lost_zeros > 0.01 * ids:
        yield Finding(
            "ids_lost_zeros",
            "critical",
            f"{lost_zeros:,} of {ids:,} ids match stored ones only without their leading zeros. "
            "Export ids as text.",
        )
    elif ids and (strangers == ids >= FEWEST_BILLS if is_customers else strangers > 0.5 * ids):
        yield Finding(
            "ids_unmatched",
            "critical",
            f"{strangers:,} of {ids:,} ids match no stored customer. Check the customer_id column, "
            "or ingest their customer records with this file.",
        )


def chain_findings(counts: Counter[str]) -> Iterator[Finding]:
    misdated, links = counts["misdated"], counts["links"]
    if misdated >= 3 and misdated > 0.05 * links:
        message = f"{misdated:,} of {links:,} reads are dated against the order of their registers."
        if (left := counts["misdated_if_swapped"]) < misdated / 3:
            message += (
                f" With day and month exchanged wherever the day is 12 or less, {left:,} are: "
                f"use {setting('swap_day_and_month', 'true')}."
            )
        yield Finding("dates_contradict_registers", "critical", message)


def column_findings(delivery: Delivery, stored: Sequence[Delivery]) -> Iterator[Finding]:
    for last in of_table(stored, delivery.table)[-1:]:
        if lost := [name for name in last.columns if name not in delivery.columns]:
            message = f"The last delivery had columns that this one lacks: {', '.join(lost)}."
            yield Finding("missing_columns", "warning", message)


def series_findings(new: Sequence[Delivery], stored: Sequence[Delivery]) -> Iterator[Finding]:
    """Readings delivered together are judged together, so a month may come as a file a zone."""
    delivered, before = months_read(new), months_read(stored)
    for month, summary in delivered.items():
        if summary.measured >= FEWEST_BILLS and summary.zeros >= 0.9 * summary.measured:
            message = f"{summary.zeros:,} of the {summary.measured:,} bills of {month} are zero."
            yield Finding("month_of_zeros", "critical", message)
    yield from _unit_shifts(delivered, before)
    if arrived := arrived_months(stored):
        usual = [before[month] for month in arrived[-_REFERENCE_MONTHS:]]
        later = {
            m: s + before.get(m, MonthSummary()) for m, s in delivered.items() if m > arrived[-1]
        }
        yield from _shortfalls(later, usual)


def _unit_shifts(
    delivered: dict[Month, MonthSummary], before: dict[Month, MonthSummary]
) -> Iterator[Finding]:
    levels = sorted(
        (month, is_new, summary.log_use / used)
        for is_new, months in enumerate((before, delivered))
        for month, summary in months.items()
        if (used := summary.measured - summary.zeros) >= FEWEST_BILLS
    )
    for (earlier, was_new, old_level), (month, is_new, level) in pairwise(levels):
        if (was_new or is_new) and abs(level - old_level) > math.log(UNIT_SHIFT):
            yield Finding(
                "unit_shift",
                "critical",
                f"Typical use in {month} is {math.exp(abs(level - old_level)):,.0f} times "
                f"{'higher' if level > old_level else 'lower'} than in {earlier}. "
                f"If the unit changed, say so, as in {setting('unit', 'Wh')}.",
            )
            return


def _shortfalls(later: dict[Month, MonthSummary], usual: list[MonthSummary]) -> Iterator[Finding]:
    fewest = min(summary.bills for summary in usual)
    if not later or fewest < FEWEST_BILLS:
        return
    short = [month for month, summary in later.items() if summary.bills < TRUNCATED_BELOW * fewest]
    if short:
        yield Finding(
            "truncated_export",
            "critical" if len(short) == len(later) else "warning",
            f"{short[0]} has {later[short[0]].bills:,} bills; "
            f"recent months had at least {fewest:,}.",
        )
    for zone in usual[-1].zones:
        expected = min(summary.zones[zone] for summary in usual)
        found = max(summary.zones[zone] for summary in later.values())
        if expected >= FEWEST_BILLS and found < 0.1 * expected:
            message = (
                f"Zone '{zone}' has {found:,} new bills; it had at least {expected:,} a month."
            )
            yield Finding("missing_zone", "critical", message)
