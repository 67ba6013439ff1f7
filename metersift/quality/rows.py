"""Checks on single rows, and the account of every row that was read."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, days_of, numbers
from metersift.findings import EXAMPLE_LINES, Example, Finding
from metersift.findings import rows as kinds
from metersift.findings.deliveries import NO_ROWS, TOO_MANY_BAD_ROWS
from metersift.findings.reading import UNFINISHED_ROW
from metersift.findings.registry import BY_SUBJECT
from metersift.quality.energy import LOSSES, EnergyAccount, LeftOut
from metersift.quality.evidence import SHEET, added_up, with_examples
from metersift.quality.suites import row_failures
from metersift.sources.formats.grid import as_written
from metersift.sources.rows import Rows, Verdict
from metersift.store.spreadsheet_text import write_csv
from metersift.tables import Declaration

# The amounts of these rows are not kWh, or not to be believed.
_NOT_KWH = ("not_electricity", "other_unit", "use_out_of_range")
# The declaration behind an expectation: by its code, unless its column has a wording of its own.
_OF_CODE = {kind.code: kind for kind in reversed(BY_SUBJECT["Rows"])}
_OWN_WORDING = {
    ("use_out_of_range", "kwh"): kinds.KWH_OUT_OF_RANGE,
    ("bad_coordinates", "longitude"): kinds.BAD_LONGITUDE,
    ("amount_out_of_range", "amount"): kinds.PAYMENT_OUT_OF_RANGE,
}


class RowAccount:
    """Checks each batch, writes its bad rows to a file and counts the rest."""

    def __init__(self, table: Declaration, header: list[str], bad_rows: Path) -> None:
        self._table, self._header, self._bad_rows = table, header, bad_rows
        self.findings: list[Finding] = []
        self.energy = EnergyAccount()
        self._bad_codes: set[str] = set()
        self.read = self.stored = self.quarantined = self.filtered = 0

    def admit(self, rows: Rows) -> pd.DataFrame:
        """The rows to store, each with the name of its sheet."""
        checked_in = self._run_suites(rows)
        for kind, verdict in enumerate(rows.verdicts.kinds):
            judged = np.flatnonzero(rows.verdicts.kind_of_row == kind)
            self._set_aside(rows, judged, verdict, checked_in.get(verdict.finding.reason, verdict))
        is_kept = rows.verdicts.is_kept
        if "outcome" in rows.typed:
            self._name_rows_without_outcome(rows)
        self.read += rows.rows_read
        self.stored += int(is_kept.sum())
        kept = rows.typed if is_kept.all() else rows.typed[is_kept]
        sheet = pd.Categorical.from_codes(np.zeros(len(kept), np.int8), [rows.batch.sheet])
        return kept.assign(**{SHEET: sheet})

    def count_erased(self, rows: int) -> None:
        """They get no lines or examples, which would point to the customer."""
        if rows:
            self.findings.append(replace(kinds.ERASED_CUSTOMER(), count=rows))
            self.filtered += rows

    def objections(self, max_bad_share: float) -> Iterator[Finding]:
        """Why the file as a whole is refused for its rows, once they are all read."""
        findings = sorted(added_up(self.findings), key=lambda each: -each.count)
        # A crew's half-filled row must not cost the rest of its workbook.
        bad = self.quarantined - sum(f.count for f in findings if f.code == UNFINISHED_ROW.code)
        judged = self.stored + self.quarantined
        if bad > max_bad_share * judged:
            cause = next(f for f in findings if f.code in self._bad_codes - {UNFINISHED_ROW.code})
            yield TOO_MANY_BAD_ROWS(
                bad=bad,
                rows=judged,
                share=max_bad_share,
                code=cause.code,
                cause=cause.message,
                remedy_of_the_cause=cause.remedy,
            )
        if not self.stored and (bad or not self.quarantined):
            yield NO_ROWS(commonest_cause=f" Most often: {findings[0].message}" if findings else "")

    def _name_rows_without_outcome(self, rows: Rows) -> None:
        blank = np.flatnonzero(rows.typed["outcome"].isna() & rows.verdicts.is_kept)
        if len(blank):
            is_left_to_others = "outcome" in rows.layout.fixed
            finding = (kinds.NO_OUTCOME_COLUMN if is_left_to_others else kinds.MISSING_OUTCOME)()
            self.findings.append(_about(finding, rows, blank, Verdict(finding)))

    def _run_suites(self, rows: Rows) -> dict[str, str]:
        """Pass a verdict on the rows that fail. Returns the column behind each reason."""
        columns = {}
        for failure in row_failures(self._table, _checked_columns(rows.typed, self._table)):
            column = _read_from(failure.column, self._table)
            finding = _OWN_WORDING.get((failure.code, column), _OF_CODE[failure.code])(
                column=column
            )
            columns[finding.reason] = column
            offending = np.flatnonzero(failure.rows & rows.verdicts.is_kept)
            has_crashed = not failure.rows.any()
            if failure.is_critical and (len(offending) or has_crashed):
                finding = replace(finding, severity="critical")
                self.findings.append(_about(finding, rows, offending, column))
            elif failure.code == kinds.BAD_LATITUDE.code:
                # A placeholder such as -9999 must not cost the customer's whole record.
                self.findings += [_about(finding, rows, offending, column)] * bool(len(offending))
                for name in rows.typed.columns.intersection(["latitude", "longitude"]):
                    rows.typed[name] = rows.typed[name].mask(failure.rows)
            else:
                rows.verdicts.set_aside(failure.rows, finding)
        return columns

    def _set_aside(self, rows: Rows, judged: Array, verdict: Verdict, shown: Verdict | str) -> None:
        finding = verdict.finding
        if verdict.is_bad:
            self._write(rows, judged, finding)
            self.quarantined += len(judged)
            self._bad_codes.add(finding.code)
        else:
            self.filtered += len(judged)
        self.findings.append(_about(finding, rows, judged, shown))
        is_energy = self._table.is_metered and finding.code not in _NOT_KWH
        if is_energy and (kwh := float(np.nansum(rows.kwh[judged]))):
            is_lost = verdict.is_bad or finding.code in LOSSES
            self.energy.leave_out(LeftOut(finding, len(judged), kwh, is_lost, is_stored=False))

    def _write(self, rows: Rows, judged: Array, finding: Finding) -> None:
        batch = rows.batch
        sheet = {"sheet": batch.sheet} if batch.sheet else {}
        facts = {
            "line": batch.lines[judged],
            **sheet,
            "code": finding.code,
            "reason": finding.reason,
        }
        names = [f"{at + 1}: {name}" for at, name in enumerate(self._header)]
        cells = batch.cells.iloc[judged].set_axis(names, axis="columns").reset_index(drop=True)
        write_csv(pd.DataFrame(facts).join(cells), self._bad_rows, append=self.quarantined > 0)


def _about(finding: Finding, rows: Rows, positions: Array, shown: Verdict | str) -> Finding:
    """Examples give the cell that a verdict or one of our columns names, or else the whole row."""
    firsts = positions[:EXAMPLE_LINES]
    if isinstance(shown, Verdict) and not shown.column:
        columns = [as_written(cells) for _, cells in rows.batch.cells.iloc[firsts].items()]
        surplus = (rows.batch.surplus.get(line, []) for line in rows.batch.lines[firsts])
        values = [
            ", ".join(filter(None, [*row, *more]))
            for *row, more in zip(*columns, surplus, strict=True)
        ]
    else:
        values = rows.values(shown, firsts)
    examples = [
        Example(rows.batch.sheet, int(line), value or "(empty)")
        for line, value in zip(rows.batch.lines[firsts], values or [""] * len(firsts), strict=True)
    ]
    return with_examples(finding, len(positions), examples)


def _checked_columns(rows: pd.DataFrame, table: Declaration) -> dict[str, Array]:
    """The table's columns as the suites see them: dates as days from today, and a few derived."""
    ids = rows[table.id_column].cat
    lengths = np.append(ids.categories.str.len(), 0)
    lost_digits = np.append(ids.categories.str.fullmatch(r"\d[.,]\d+[eE]\+\d+"), False)
    columns = {"id_length": lengths[ids.codes], "id_is_rounded": lost_digits[ids.codes].view("i1")}
    for name in filter(rows.__contains__, table.subjects[1:]):
        columns["id_length"] = np.where(rows[name].notna(), 1, columns["id_length"])
    today = (date.today() - date(1970, 1, 1)).days
    for name, column in table.columns.items():
        if name not in rows:
            continue
        if column.kind == "date":
            days = days_of(rows[name])
            columns[f"{name}_from_today"] = np.where(days == NO_DAY, np.nan, days - today)
        else:
            columns[name] = rows[name].array
    if "period_start" in rows:
        columns["days"] = columns["period_end_from_today"] - columns["period_start_from_today"]
    if "multiplier" in rows:
        columns["multiplier"] = np.where(np.isnan(numbers(rows, "kwh")), rows["multiplier"], 1)
    return columns


def _read_from(checked_column: str, table: Declaration) -> str:
    derived = {"id_length": table.id_column, "id_is_rounded": table.id_column, "days": "period_end"}
    return derived.get(checked_column, checked_column.removesuffix("_from_today"))
