"""Findings about rows, with a few of them as examples, that add up across batches and parts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from metersift.common.findings import EXAMPLE_LINES, Example, Finding

# Staged rows carry their sheet's name until they are written.
SHEET = "_sheet"
_LONGEST_VALUE = 120


class Tally:
    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Finding] = {}

    def add(self, finding: Finding) -> None:
        key = (finding.code, finding.message)
        if known := self._found.get(key):
            examples = [*known.examples, *finding.examples]
            finding = with_examples(finding, known.count + finding.count, examples)
        self._found[key] = finding

    @property
    def findings(self) -> list[Finding]:
        return list(self._found.values())


def with_examples(finding: Finding, count: int, examples: Sequence[Example]) -> Finding:
    firsts = sorted(set(examples))[:EXAMPLE_LINES]
    shown = tuple(replace(each, value=each.value[:_LONGEST_VALUE]) for each in firsts)
    lines = tuple(each.line for each in shown if each.line)
    return replace(finding, count=count, lines=lines, examples=shown)


def about_rows(finding: Finding, rows: pd.DataFrame, shown: Sequence[str]) -> list[Finding]:
    """The finding, if there are rows, with them as its evidence. Examples give `shown` columns."""
    if rows.empty:
        return []
    columns = [name for name in shown if name in rows]
    examples = [
        Example(row[SHEET], int(row["line"]), _described(row[columns]))
        for _, row in rows.nsmallest(EXAMPLE_LINES, "line").iterrows()
    ]
    return [with_examples(finding, len(rows), examples)]


def _described(row: pd.Series) -> str:
    return ", ".join(f"{name} {_written(value)}" for name, value in row.dropna().items())


def _written(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float):
        return np.format_float_positional(value, precision=3, trim="-")
    return str(value)
