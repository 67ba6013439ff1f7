"""What a delivery's rows show once each id's rows are together: one part at a time."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from metersift.common.findings import Finding
from metersift.common.identifiers import is_identifier
from metersift.features.customers import NOT_ATTRIBUTES
from metersift.quality.energy import EnergyAccount
from metersift.quality.examples import SHEET, about_rows
from metersift.store.deliveries import MonthSummary
from metersift.tables import BOOKKEEPING, DECLARATIONS

_LEADING_ZEROS = Finding(
    "leading_zeros",
    "warning",
    "Ids that match stored ones but for leading zeros.",
    remedy="Export ids as text.",
)
_UNKNOWN_IDS = Finding(
    "unknown_ids",
    "warning",
    "Ids that match no customer.",
    remedy="Send their customer records.",
)
_CONFLICTING_CUSTOMER = Finding(
    "conflicting_customer",
    "warning",
    "A customer has records that disagree; one is used.",
    remedy="Date them with valid_from.",
)
_REPEATED_ASSET = Finding(
    "repeated_asset",
    "critical",
    "An asset is listed more than once for the same date.",
    remedy="Keep one row for each asset, or date its rows with valid_from.",
)


@dataclass
class Evidence:
    """Counts, findings and sums, all of which add up across parts."""

    counts: Counter[str] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)
    months: dict[str, MonthSummary] = field(default_factory=dict)
    energy: EnergyAccount = field(default_factory=EnergyAccount)

    def add(self, other: "Evidence") -> None:
        self.counts.update(other.counts)
        self.findings += other.findings
        self.energy.add(other.energy)
        for month, summary in other.months.items():
            self.months[month] = self.months.get(month, MonthSummary()) + summary


def id_evidence(rows: pd.DataFrame, known_ids: pd.Series, names_strangers: bool) -> Evidence:
    """How the rows' ids compare with the known ones, which are in a column of the same name."""
    column = str(known_ids.name)
    firsts = rows.drop_duplicates(column)
    known = pd.Index(known_ids.unique())
    strangers = firsts[known.get_indexer(firsts[column]) < 0]
    absent = known[pd.Index(firsts[column]).get_indexer(known) < 0]
    absent_without_zeros = absent.str.lstrip("0").unique()
    lost_zeros = absent_without_zeros.get_indexer(strangers[column].str.lstrip("0")) >= 0
    counts = Counter(ids=len(firsts), strangers=len(strangers), lost_zeros=int(lost_zeros.sum()))
    findings = about_rows(_LEADING_ZEROS, strangers, lost_zeros, [column])
    if names_strangers:
        findings += about_rows(_UNKNOWN_IDS, strangers, ~lost_zeros, [column])
    return Evidence(counts, findings)


def customer_evidence(rows: pd.DataFrame) -> Evidence:
    key = [name for name in (*DECLARATIONS["customers"].key, "known_on") if name in rows]
    content = [name for name in rows if name not in (*BOOKKEEPING, SHEET)]
    distinct = rows[rows.duplicated(key, keep=False)].drop_duplicates(content)
    conflicts = distinct.duplicated(key, keep=False).to_numpy()
    return Evidence(findings=about_rows(_CONFLICTING_CUSTOMER, distinct, conflicts, key))


def identifier_evidence(rows: pd.DataFrame) -> Evidence:
    findings = [
        Finding(
            "identifier_column",
            "info",
            f"Column '{name}' is nearly unique to a customer, so it is kept as an identifier: "
            "no model learns from it and no reason cites it.",
        )
        for name in rows.columns
        if name not in {*NOT_ATTRIBUTES, SHEET} and is_identifier(rows[name], rows["customer_id"])
    ]
    return Evidence(findings=findings)


def asset_evidence(rows: pd.DataFrame) -> Evidence:
    key = [name for name in DECLARATIONS["network"].key if name in rows]
    repeats = rows.duplicated(key, keep=False).to_numpy()
    return Evidence(findings=about_rows(_REPEATED_ASSET, rows, repeats, [*key, "parent_id"]))
