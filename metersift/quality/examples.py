"""Findings about rows, with a few of them as examples, that add up across batches and parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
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
