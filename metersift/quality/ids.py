"""Checks on a file's ids, against the known ones, and on its customers' records."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from metersift.common.identifiers import is_identifier
from metersift.features.customers import NOT_ATTRIBUTES
from metersift.findings import Finding
from metersift.findings import deliveries as kinds
from metersift.quality.evidence import SHEET, Evidence, about_rows
from metersift.tables import BOOKKEEPING, DECLARATIONS, Table

FEWEST_IDS = 10
MOST_LOST_ZEROS = 0.01
MOST_UNKNOWN = 0.5


def id_evidence(rows: pd.DataFrame, known_ids: pd.Series, names_unknown: bool) -> Evidence:
    """How the rows' ids compare with the known ones, which are in a column of the same name."""
    column = str(known_ids.name)
    firsts = rows.drop_duplicates(column).dropna(subset=column)
    known = pd.Index(known_ids.unique())
    unknown = firsts[known.get_indexer(firsts[column]) < 0]
    absent = known[pd.Index(firsts[column]).get_indexer(known) < 0]
    absent_without_zeros = absent.str.lstrip("0").unique()
    lost_zeros = absent_without_zeros.get_indexer(unknown[column].str.lstrip("0")) >= 0
    counts = Counter(ids=len(firsts), unknown=len(unknown), lost_zeros=int(lost_zeros.sum()))
    findings = about_rows(kinds.LEADING_ZEROS(), unknown, lost_zeros, [column])
    if names_unknown:
        findings += about_rows(kinds.UNKNOWN_IDS(), unknown, ~lost_zeros, [column])
    return Evidence(counts, findings)


def id_findings(counts: Counter[str], table: Table, register: Table) -> Iterator[Finding]:
    """`register` is the table that lists these ids. It alone is expected to bring new ones."""
    ids, unknown, lost_zeros = counts["ids"], counts["unknown"], counts["lost_zeros"]
    column = DECLARATIONS[table].id_column
    values = {"ids": ids, "id": column, "customer_or_asset": column.removesuffix("_id")}
    if lost_zeros > MOST_LOST_ZEROS * ids:
        yield kinds.IDS_LOST_ZEROS(count=lost_zeros, ids=ids)
    elif table == register and unknown == ids >= FEWEST_IDS:
        yield kinds.ALL_IDS_NEW(count=unknown, **values)
    elif table != register and unknown > MOST_UNKNOWN * ids:
        yield kinds.IDS_UNMATCHED(count=unknown, table=register, **values)


def conflicting_customers(rows: pd.DataFrame) -> list[Finding]:
    key = [name for name in (*DECLARATIONS["customers"].key, "known_on") if name in rows]
    content = [name for name in rows if name not in (*BOOKKEEPING, SHEET)]
    distinct = rows[rows.duplicated(key, keep=False)].drop_duplicates(content)
    conflicts = distinct.duplicated(key, keep=False).to_numpy()
    return about_rows(kinds.CONFLICTING_CUSTOMER(), distinct, conflicts, key)


def identifier_columns(rows: pd.DataFrame) -> list[Finding]:
    return [
        kinds.IDENTIFIER_COLUMN(column=name)
        for name in rows.columns
        if name not in {*NOT_ATTRIBUTES, SHEET} and is_identifier(rows[name], rows["customer_id"])
    ]
