"""Row checks, and the account of every row that was read."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, days_of, numbers
from metersift.common.findings import EXAMPLE_LINES, Finding, Severity
from metersift.quality.suites import row_failures
from metersift.sources.export import Rows
from metersift.store.spreadsheet_text import write_csv
from metersift.tables import COLUMNS, DECLARATIONS, Table


class Tally:
    """Findings that add up across batches and partitions."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Finding] = {}

    def add(self, finding: Finding) -> None:
        key = (finding.code, finding.message)
        if known := self._found.get(key):
            lines = tuple(sorted({*known.lines, *finding.lines})[:EXAMPLE_LINES])
            finding = replace(finding, count=known.count + finding.count, lines=lines)
        self._found[key] = finding

    @property
    def findings(self) -> list[Finding]:
        return list(self._found.values())


def about_lines(code: str, severity: Severity, message: str, lines: Array) -> Finding:
    examples = np.sort(lines)[:EXAMPLE_LINES]
    return Finding(code, severity, message, len(lines), tuple(examples.tolist()))


class RowAccount:
    """Checks each batch, writes its bad rows to quarantine and counts the rest."""

    def __init__(self, table: Table, header: list[str], quarantine: Path) -> None:
        self._table, self._header, self._quarantine = table, header, quarantine
        self.tally = Tally()
        self.read = self.quarantined = self.filtered = 0

    @property
    def stored(self) -> int:
        return self.read - self.quarantined - self.filtered

    def admit(self, rows: Rows) -> pd.DataFrame:
        verdicts, lines = rows.verdicts, rows.batch.lines
        for failure in row_failures(self._table, _checked_columns(rows.typed, self._table)):
            if failure.is_critical and (
                failure.rows[verdicts.is_kept].any() or not failure.rows.any()
            ):
                offending = lines[failure.rows & verdicts.is_kept]
                self.tally.add(about_lines(failure.code, "critical", failure.reason, offending))
            else:
                verdicts.quarantine(failure.rows, failure.code, failure.reason)
        self.read += len(lines)
        for kind, verdict in enumerate(verdicts.kinds):
            judged = np.flatnonzero(verdicts.kind_of_row == kind)
            severity: Severity = "warning" if verdict.is_bad else "info"
            message = f"{'Quarantined' if verdict.is_bad else 'Left out'}: {verdict.reason}."
            self.tally.add(about_lines(verdict.code, severity, message, lines[judged]))
            if verdict.is_bad:
                self._write(rows, judged, verdict.code, verdict.reason)
            else:
                self.filtered += len(judged)
        return rows.typed if verdicts.is_kept.all() else rows.typed[verdicts.is_kept]

    def _write(self, rows: Rows, judged: Array, code: str, reason: str) -> None:
        batch = rows.batch
        where = {"sheet": batch.sheet} if batch.sheet else {}
        facts = pd.DataFrame({"line": batch.lines[judged], **where, "code": code, "reason": reason})
        names = [f"{at + 1}: {name}" for at, name in enumerate(self._header)]
        cells = batch.cells.iloc[judged].set_axis(names, axis="columns").reset_index(drop=True)
        write_csv(facts.join(cells), self._quarantine, append=self.quarantined > 0)
        self.quarantined += len(judged)


def _checked_columns(rows: pd.DataFrame, table: Table) -> dict[str, Array]:
    """The table's columns as the suites see them: dates as days from today, and a few derived."""
    ids = rows[DECLARATIONS[table].id_column].cat
    lengths = np.append(ids.categories.str.len(), 0)
    lost_digits = np.append(ids.categories.str.fullmatch(r"\d[.,]\d+[eE]\+\d+"), False)
    columns = {"id_length": lengths[ids.codes], "id_is_rounded": lost_digits[ids.codes].view("i1")}
    today = (date.today() - date(1970, 1, 1)).days
    for name in rows.columns:
        kind = COLUMNS[table].get(name)
        if kind == "date":
            days = days_of(rows[name])
            columns[f"{name}_from_today"] = np.where(days == NO_DAY, np.nan, days - today)
        elif kind == "number":
            columns[name] = rows[name].to_numpy()
        elif kind == "word" or (
            kind == "text"
            and name != DECLARATIONS[table].id_column
            and (name,) in DECLARATIONS[table].required
        ):
            columns[name] = rows[name].to_numpy(object)
    if "period_start" in rows:
        columns["days"] = columns["period_end_from_today"] - columns["period_start_from_today"]
    if "multiplier" in rows:
        columns["multiplier"] = np.where(np.isnan(numbers(rows, "kwh")), columns["multiplier"], 1)
    return columns
