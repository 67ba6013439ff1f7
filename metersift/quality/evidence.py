"""What checks gather from a file's rows, in forms that add up across batches and parts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.findings import EXAMPLE_LINES, Example, Finding
from metersift.quality.energy import EnergyAccount
from metersift.store.deliveries import MonthSummary

# Staged rows carry their sheet's name until they are written.
SHEET = "_sheet"
_LONGEST_VALUE = 120


@dataclass
class Evidence:
    """What one part of a file shows, or several. All of an id's rows are in the same part."""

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


def added_up(findings: Iterable[Finding]) -> list[Finding]:
    """Those that say the same become one, with their total count and their first examples."""
    found: dict[tuple[str, str], Finding] = {}
    for each in findings:
        key = (each.code, each.message)
        if known := found.get(key):
            examples = [*known.examples, *each.examples]
            found[key] = with_examples(each, known.count + each.count, examples)
        else:
            found[key] = each
    return list(found.values())


def with_examples(finding: Finding, count: int, examples: Sequence[Example]) -> Finding:
    firsts = sorted(set(examples))[:EXAMPLE_LINES]
    shown = tuple(replace(each, value=each.value[:_LONGEST_VALUE]) for each in firsts)
    lines = tuple(each.line for each in shown if each.line)
    return replace(finding, count=count, lines=lines, examples=shown)


def about_rows(
    finding: Finding, rows: pd.DataFrame, meant: Array, shown: Sequence[str]
) -> list[Finding]:
    """The finding, if any staged rows are `meant`, by a mask or by their positions.

    The first of them become its examples, each given by the `shown` columns.
    """
    positions = np.flatnonzero(meant) if meant.dtype == bool else meant
    if not len(positions):
        return []
    firsts = pd.Series(rows["line"].to_numpy()[positions], positions).nsmallest(EXAMPLE_LINES)
    examples = [
        Example(row[SHEET], row["line"], _described({name: row.get(name) for name in shown}))
        for row in rows.iloc[firsts.index].to_dict("records")
    ]
    return [with_examples(finding, len(positions), examples)]


def _described(cells: Mapping[str, object]) -> str:
    filled = {name: value for name, value in cells.items() if pd.notna(value)}
    return ", ".join(f"{name} {_written(value)}" for name, value in filled.items())


def _written(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float):
        return np.format_float_positional(value, precision=3, trim="-")
    return str(value)
