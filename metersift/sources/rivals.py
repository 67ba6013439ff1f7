"""Rows of one customer and period that only an unread column tells apart.

Whatever that column is called, it makes them different things. Such rows may lie far apart in a
file, so all the rows of a sample of its customers are kept until it ends.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.findings import EXAMPLE_LINES, Finding
from metersift.settings.sources import Source
from metersift.sources import bill_words
from metersift.sources.cells import Cells
from metersift.sources.grid import as_text, each_spelling
from metersift.sources.headers import MONEY
from metersift.sources.layout import Layout
from metersift.sources.layout_problems import column_option, or_ignore, unsettled
from metersift.sources.markers import MOST_VALUES, has_few_values, meaning_option, stated_meanings
from metersift.sources.problems import Problem, quoted
from metersift.sources.words import plain

_SAMPLE_ROWS = 50_000
# Below this share of the rows they are a file's usual accidents, and only reported.
_REFUSED_SHARE = 0.1
_PERIOD = (
    *("period_start", "period_end", "month", "year", "inspected_on"),
    *("start_time", "end_time", "time", "direction", "is_estimated", "known_on"),
)


class Rivals:
    def __init__(
        self, layout: Layout, source: Source, id_column: str, rows: int, has_intervals: bool
    ) -> None:
        self._layout, self._source, self._id_column = layout, source, id_column
        self._has_intervals = has_intervals
        self._one_in = max(rows // _SAMPLE_ROWS, 1)
        self._chosen: int | None = None
        self._suspects = [at for at in unsettled(layout, source) if _may_tell(layout.header[at])]
        self._samples: list[pd.DataFrame] = []

    def add(self, cells: Cells, is_plain_use: Array) -> None:
        self._suspects = [at for at in self._suspects if has_few_values(cells.batch.cells[at])]
        is_full = sum(map(len, self._samples)) > 4 * _SAMPLE_ROWS
        if is_full or not (self._suspects or self._layout.has("band")):
            return
        if not self._layout.has(self._id_column):
            return
        is_named = cells.raw(self._id_column).notna().to_numpy()
        is_counted = cells.verdicts.is_kept & is_plain_use & is_named
        if (is_taken := is_counted & self._is_of_a_chosen_customer(cells)).any():
            self._samples.append(self._sample(cells.take(np.flatnonzero(is_taken))))

    def band_column(self) -> int | None:
        """A column of bands' names that tells rows apart."""
        for at, rows, _ in self._telling_columns():
            named = [bill_words.is_band_or_total(value) for value in rows[at].unique() if value]
            has_total = "total" in stated_meanings(self._source, self._layout.header[at]).values()
            is_summed = self._source.repeated_rows == "sum"
            if all(named) or has_total or (is_summed and any(named)):
                return at
        return None

    def judgement(self) -> tuple[list[Problem], list[Finding]]:
        problems = list(self._unnamed_totals())
        if problems or self._source.repeated_rows == "sum":
            return problems, []
        findings = []
        for at, rows, share in self._telling_columns():
            problem = self._problem(at, rows)
            if share >= _REFUSED_SHARE or any(map(bill_words.is_telling, problem.values)):
                return [problem], []
            lines = tuple(rows["line"].nsmallest(EXAMPLE_LINES))
            sampled = " The count is of a sample of the customers." * (self._one_in > 1)
            message = f"{problem.cause} {problem.remedy}{sampled}"
            findings.append(Finding(problem.code, "warning", message, len(rows), lines))
        return [], findings[:1]

    def _is_of_a_chosen_customer(self, cells: Cells) -> Array | bool:
        if self._one_in == 1:
            return True
        ids = as_text(cells.raw(self._id_column))
        hashes = each_spelling(
            ids, lambda texts: pd.util.hash_array(texts.to_numpy(object), categorize=False), 0
        )
        lots = hashes % self._one_in
        if self._chosen is None:
            self._chosen = int(lots[cells.verdicts.is_kept.argmax()])
        return np.equal(lots, self._chosen)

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
        positions = (*self._suspects, *self._layout.columns.get("band", ()))
        texts = {at: as_text(cells.batch.cells[at]).astype("str").fillna("") for at in positions}
        sample = pd.DataFrame(rows).join(pd.DataFrame(texts))
        # A bill, its credit and its reissue differ in anything, and are settled as bills.
        return sample[~sample["period"].isin(sample.loc[sample["kwh"] < 0, "period"])]

    def _telling_columns(self) -> Iterator[tuple[int, pd.DataFrame, float]]:
        """Each with the rows that it tells apart and their share, the likeliest column first."""
        if not self._samples:
            return
        sample = pd.concat(self._samples, ignore_index=True)
        rivals = sample[sample.duplicated(["period", "band"], keep=False)]
        found = []
        for at in self._suspects:
            key = ["period", "band"]
            if _describes_a_meter(self._layout.header[at], sample[at]):
                key.append("meter")
            rows = rivals[rivals.groupby(key)[at].transform("nunique") > 1]
            if len(rows) and _is_a_category(sample[at]):
                found.append((at, rows, len(rows) / len(sample)))
        yield from sorted(found, key=lambda each: (-each[2], each[1][each[0]].nunique()))

    def _unnamed_totals(self) -> Iterator[Problem]:
        """A value whose rows are the sum of the others would be counted twice."""
        band = self._layout.columns.get("band", ()) if self._samples else ()
        columns = [(at, pd.concat(self._samples, ignore_index=True)) for at in band]
        for at, rows in [*columns, *((at, rows) for at, rows, _ in self._telling_columns())]:
            title, total = self._layout.header[at], _value_that_sums_the_others(rows, at)
            if total is None or plain(total) in stated_meanings(self._source, title):
                continue
            if at in band and bill_words.is_band_or_total(total):
                continue
            remedy = meaning_option(title, total, "skip" if self._has_intervals else "total")
            yield Problem(
                "unread_column",
                f"In column '{title}', the rows of '{total}' add up the others "
                f"({quoted(sorted(rows[at].unique()))}).",
                f"If they are totals: {remedy}. If not: {meaning_option(title, total, 'use')}.",
                title,
                "meanings",
                (total,),
            )

    def _problem(self, at: int, rows: pd.DataFrame) -> Problem:
        title, values = self._layout.header[at], tuple(sorted(rows[at].unique()))
        example = max(values, key=lambda value: (bill_words.is_telling(value), value))
        ours = "meter_id" if self._has_intervals else "band"
        return Problem(
            "unread_column",
            f"Column '{title}' is not read, but it tells apart rows of one customer and period "
            f"({quoted(values)}).",
            f"If they are all use, and add up: {column_option(ours, title)}. Otherwise say what "
            f"a value means, as in {meaning_option(title, example, 'export')}; the others are "
            f"use, total, credit, cancelled and skip. {or_ignore(title)}",
            title,
            "meanings",
            values,
        )


def _may_tell(title: str) -> bool:
    words = plain(title)
    if bill_words.MARKS_ROWS.search(words):
        return True
    return not (MONEY.search(title) or bill_words.BOOKKEEPING_WORDS.search(words))


def _describes_a_meter(title: str, values: pd.Series) -> bool:
    """Two meters may well differ in this column, and both be the customer's use."""
    about = (bill_words.METER_WORDS, bill_words.ABOUT_SOMETHING_ELSE)
    if any(words.search(plain(title)) for words in about):
        return True
    return all(bill_words.meaning_of(value) == "use" for value in values.unique())


def _is_a_category(values: pd.Series) -> bool:
    """Not a figure or a serial number, which differs in every row."""
    distinct = values.drop_duplicates()
    is_repeated = len(distinct) <= len(values) / 2
    is_named = ~distinct.str.contains(r"\d{3}|\d[.,]\d+$") | distinct.map(bill_words.is_telling)
    return len(distinct) <= MOST_VALUES and (is_repeated or bool(is_named.all()))


def _value_that_sums_the_others(rows: pd.DataFrame, at: int) -> str | None:
    rows = rows[rows["kwh"] > 0].drop_duplicates(["period", "meter", at])
    by_period = rows.groupby(["period", "meter"])["kwh"]
    is_the_sum = np.isclose(2 * rows["kwh"], by_period.transform("sum"), rtol=0.005)
    has_parts = by_period.transform("size") > 2
    share = pd.Series(is_the_sum, rows.index)[has_parts].groupby(rows[at]).mean()
    return str(share.idxmax()) if len(share) and share.max() >= 0.9 else None
