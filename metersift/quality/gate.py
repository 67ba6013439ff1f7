"""Checks on one file as a whole."""

from collections import Counter
from collections.abc import Iterator, Sequence

from metersift.common.findings import Finding
from metersift.settings.sources import setting
from metersift.store.deliveries import Delivery, of_table
from metersift.store.standing import SHEET_CODE
from metersift.tables import DECLARATIONS, Table

FEWEST_IDS = 10
MOST_LOST_ZEROS = 0.01
MOST_STRANGERS = 0.5
MOST_MISDATED = 0.05


def row_findings(
    delivery: Delivery, verdicts: Sequence[Finding], max_bad_share: float
) -> Iterator[Finding]:
    def commonest(findings: Sequence[Finding]) -> Finding:
        return max(findings, key=lambda each: each.count)

    judged = delivery.rows_stored + delivery.rows_quarantined
    if delivery.rows_quarantined > max_bad_share * judged:
        cause = commonest([each for each in verdicts if each.severity == "warning"])
        yield Finding(
            "too_many_bad_rows",
            "critical",
            f"{delivery.rows_quarantined:,} of {judged:,} rows are bad; ingest.max_bad_share "
            f"allows {max_bad_share:.0%}. Most often: [{cause.code}] {cause.message}",
            remedy=cause.remedy,
        )
    if not delivery.rows_stored:
        cause_named = f" Most often: {commonest(verdicts).message}" if verdicts else ""
        yield Finding(
            "no_rows",
            "critical",
            f"No row is left to store.{cause_named}",
            remedy="Check that it is the right file, and how its columns were read.",
        )


def id_findings(counts: Counter[str], table: Table, register: Table) -> Iterator[Finding]:
    """`register` is the table that lists these ids. It alone is expected to bring new ones."""
    ids, strangers, lost_zeros = counts["ids"], counts["strangers"], counts["lost_zeros"]
    if table == register:
        is_unmatched = strangers == ids and ids >= FEWEST_IDS
    else:
        is_unmatched = strangers > MOST_STRANGERS * ids
    if lost_zeros > MOST_LOST_ZEROS * ids:
        yield Finding(
            "ids_lost_zeros",
            "critical",
            f"{lost_zeros:,} of {ids:,} ids match stored ones only without their leading zeros.",
            remedy="Export ids as text.",
        )
    elif is_unmatched:
        column = DECLARATIONS[table].id_column
        yield Finding(
            "ids_unmatched",
            "critical",
            f"{strangers:,} of {ids:,} ids match no stored {column.removesuffix('_id')}.",
            remedy=f"Check the {column} column"
            + ("." if table == register else f", or ingest their {register} file with this one."),
        )


def chain_findings(counts: Counter[str]) -> Iterator[Finding]:
    misdated, links = counts["misdated"], counts["links"]
    if misdated >= 3 and misdated > MOST_MISDATED * links:
        message = f"{misdated:,} of {links:,} reads are dated against the order of their registers."
        remedy = "Check the dates, and that each meter has an id of its own."
        if (left := counts["misdated_if_swapped"]) < misdated / 3:
            message += (
                f" With day and month exchanged wherever the day is 12 or less, {left:,} are."
            )
            remedy = f"Use {setting('swap_day_and_month', 'true')}."
        yield Finding("dates_contradict_registers", "critical", message, remedy=remedy)


def column_findings(delivery: Delivery, stored: Sequence[Delivery]) -> Iterator[Finding]:
    for last in of_table(stored, delivery.table)[-1:]:
        # Only a crews' workbook has a sheet code, and other inspections need none.
        present = [*delivery.columns, SHEET_CODE]
        if lost := [name for name in last.columns if name not in present]:
            message = f"The last delivery had columns that this one lacks: {', '.join(lost)}."
            yield Finding("missing_columns", "warning", message)
