"""Finds an unread column that tells apart several rows of one customer and period.

Such rows may be bands, export or another fuel, whatever the column is called. They may lie far
apart in a file, so all the rows of a sample of its customers are kept until it ends.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.findings import EXAMPLE_LINES, Finding, reading
from metersift.settings.sources import setting
from metersift.sources.bills import words as bill_words
from metersift.sources.formats.grid import MOST_VALUES, as_text, has_few_values, map_texts
from metersift.sources.headers.layout import Layout
from metersift.sources.headers.matching import MONEY
from metersift.sources.problems import Problem, column_option, meaning_option, quoted
from metersift.sources.values.cells import Cells
from metersift.sources.words import plain

_SAMPLE_ROWS = 50_000
# Below this share of the rows they are a file's usual accidents, and only reported.
_REFUSED_SHARE = 0.1
_PERIOD = (
    *("period_start", "period_end", "month", "year", "inspected_on"),
    *("start_time", "end_time", "time", "direction", "is_estimated", "known_on"),
)


class RepeatedPeriods:
    """Takes a file of about `rows` rows batch by batch, and judges it at the end."""

    def __init__(self, layout: Layout, has_intervals: bool, rows: int = 0) -> None:
        self._layout, self._id_column = layout, layout.table.id_column
        self._adds_repeats = layout.source.repeated_rows == "sum"
        self._has_intervals = has_intervals
        self._one_in = max(rows // _SAMPLE_ROWS, 1)
        self._sampled_group: int | None = None
        self._candidates = [
            at for at in layout.unaccounted if _may_separate_rows(layout.header[at])
        ]
        self._samples: list[pd.DataFrame] = []

    def add(self, cells: Cells, is_plain_use: Array) -> None:
        self._candidates = [at for at in self._candidates if has_few_values(cells.batch.cells[at])]
        is_full = sum(map(len, self._samples)) > 4 * _SAMPLE_ROWS
        if is_full or not (self._candidates or self._layout.has("band")):
            return
        if not self._layout.has(self._id_column):
            return
        is_named = cells.raw(self._id_column).notna().to_numpy()
        is_counted = cells.verdicts.is_kept & is_plain_use & is_named
        if (is_taken := is_counted & self._is_sampled(cells)).any():
            self._samples.append(self._sample(cells.take(np.flatnonzero(is_taken))))

    def band_column(self) -> int | None:
        """A column of bands' names that tells rows apart."""
        for at, rows, _ in self._separating_columns():
            named = [bill_words.is_band_or_total(value) for value in rows[at].unique() if value]
            has_total = "total" in self._layout.stated_meanings(self._layout.header[at]).values()
            if all(named) or has_total or (self._adds_repeats and any(named)):
                return at
        return None

    def judgement(self) -> tuple[list[Problem], list[Finding]]:
        """The problems that refuse the file, or else a warning if only a few rows repeat."""
        problems = list(self._unnamed_totals())
        if problems or self._adds_repeats:
            return problems, []
        findings = []
        for at, rows, share in self._separating_columns():
            title, values = self._layout.header[at], tuple(sorted(rows[at].unique()))
            facts = self._facts(title, values)
            if share >= _REFUSED_SHARE or any(map(bill_words.names_a_row_kind, values)):
                return [Problem(reading.REPEATED_PERIODS(**facts), title, "meanings", values)], []
            sampled = " The count is of a sample of the customers." * (self._one_in > 1)
            finding = reading.FEW_REPEATED_PERIODS(**facts, if_sampled=sampled)
            lines = tuple(rows["line"].nsmallest(EXAMPLE_LINES))
            findings.append(replace(finding, count=len(rows), lines=lines))
        return [], findings[:1]

    def _is_sampled(self, cells: Cells) -> Array | bool:
        if self._one_in == 1:
            return True
        ids = as_text(cells.raw(self._id_column))
        hashes = map_texts(
            ids, lambda texts: pd.util.hash_array(texts.to_numpy(object), categorize=False), 0
        )
        groups = hashes % self._one_in
        if self._sampled_group is None:
            self._sampled_group = int(groups[cells.verdicts.is_kept.argmax()])
        return np.equal(groups, self._sampled_group)

    def _sample(self, cells: Cells) -> pd.DataFrame:
        def joined(*names: str) -> Array:
            texts = {n: cells.raw(n).astype("str") for n in names if n in cells.layout.columns}
            frame = pd.DataFrame({"": np.zeros(len(cells.batch.lines)), **texts})
            return pd.util.hash_pandas_object(frame, index=False).to_numpy()

        rows = {
            "period": joined(self._id_column, *_PERIOD),
            "meter": joined("meter_id"),
            "band": joined("band"),
            "kwh": cells.number("kwh") if "kwh" in cells.layout.columns else np.nan,
            "line": cells.batch.lines,
        }
        positions = (*self._candidates, *self._layout.columns.get("band", ()))
        texts = {at: as_text(cells.batch.cells[at]).astype("str").fillna("") for at in positions}
        sample = pd.DataFrame(rows).join(pd.DataFrame(texts))
        # A bill, its credit and its reissue differ in anything, and are settled as bills.
        return sample[~sample["period"].isin(sample.loc[sample["kwh"] < 0, "period"])]

    def _separating_columns(self) -> Iterator[tuple[int, pd.DataFrame, float]]:
        """Each with the rows that it tells apart and their share, the likeliest column first."""
        if not self._samples:
            return
        sample = pd.concat(self._samples, ignore_index=True)
        repeats = sample[sample.duplicated(["period", "band"], keep=False)]
        found = []
        for at in self._candidates:
            key = ["period", "band"]
            if _describes_a_meter(self._layout.header[at], sample[at]):
                key.append("meter")
            rows = repeats[repeats.groupby(key)[at].transform("nunique") > 1]
            if len(rows) and _is_a_category(sample[at]):
                found.append((at, rows, len(rows) / len(sample)))
        yield from sorted(found, key=lambda each: (-each[2], each[1][each[0]].nunique()))

    def _unnamed_totals(self) -> Iterator[Problem]:
        """A problem for each value whose rows are the sum of the others: they would count twice."""
        band = self._layout.columns.get("band", ()) if self._samples else ()
        columns = [(at, pd.concat(self._samples, ignore_index=True)) for at in band]
        for at, rows in [*columns, *((at, rows) for at, rows, _ in self._separating_columns())]:
            title, total = self._layout.header[at], _value_that_sums_the_others(rows, at)
            if total is None or plain(total) in self._layout.stated_meanings(title):
                continue
            if at in band and bill_words.is_band_or_total(total):
                continue
            meaning = "skip" if self._has_intervals else "total"
            finding = reading.UNNAMED_TOTAL(
                column=title,
                value=total,
                values=quoted(sorted(rows[at].unique())),
                total_option=meaning_option(title, total, meaning),
                use_option=meaning_option(title, total, "use"),
            )
            yield Problem(finding, title, "meanings", (total,))

    def _facts(self, title: str, values: tuple[str, ...]) -> dict[str, str]:
        """What the sentence and remedy of a separating column name."""
        example = max(values, key=lambda value: (bill_words.names_a_row_kind(value), value))
        return {
            "column": title,
            "values": quoted(values),
            "column_option": column_option("meter_id" if self._has_intervals else "band", title),
            "meaning_option": meaning_option(title, example, "export"),
            "ignore_option": setting("ignore", title),
        }


def _may_separate_rows(title: str) -> bool:
    words = plain(title)
    if bill_words.MARKS_ROWS.search(words):
        return True
    return not (MONEY.search(title) or bill_words.BOOKKEEPING_WORDS.search(words))


def _describes_a_meter(title: str, values: pd.Series) -> bool:
    """Whether two meters may differ in this column, and both be the customer's use."""
    about = (bill_words.METER_WORDS, bill_words.ABOUT_SOMETHING_ELSE)
    if any(words.search(plain(title)) for words in about):
        return True
    return all(bill_words.meaning_of(value) == "use" for value in values.unique())


def _is_a_category(values: pd.Series) -> bool:
    """Not a figure or a serial number, which differs in every row."""
    distinct = values.drop_duplicates()
    is_repeated = len(distinct) <= len(values) / 2
    is_named = ~distinct.str.contains(r"\d{3}|\d[.,]\d+$") | distinct.map(
        bill_words.names_a_row_kind
    )
    return len(distinct) <= MOST_VALUES and (is_repeated or bool(is_named.all()))


def _value_that_sums_the_others(rows: pd.DataFrame, at: int) -> str | None:
    rows = rows[rows["kwh"] > 0].drop_duplicates(["period", "meter", at])
    by_period = rows.groupby(["period", "meter"])["kwh"]
    is_the_sum = np.isclose(2 * rows["kwh"], by_period.transform("sum"), rtol=0.005)
    has_parts = by_period.transform("size") > 2
    share = pd.Series(is_the_sum, rows.index)[has_parts].groupby(rows[at]).mean()
    return str(share.idxmax()) if len(share) and share.max() >= 0.9 else None
