"""Numbers as they are written anywhere. A text that fits two values is never guessed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.arrays import Array
from metersift.findings import reading
from metersift.sources.formats.grid import TYPED_NUMBER
from metersift.sources.problems import Problem

_NUMBER = (
    r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][+-]?\d+)?"
)
_IN_LAKHS = r"[+-]?[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d*)?"
_PATTERNS = {
    "point": "(?:" + _NUMBER.format(mark=".", group=",") + rf"|{_IN_LAKHS})",
    "comma": _NUMBER.format(mark=",", group="."),
}
_CURRENCY = r"(?:[A-Z]{0,3}[$€£₹]|Rs\.?|INR|USD|EUR|BRL|ARS|COP|MXN|S/\.?)"


def _are_plain(texts: pd.Index) -> bool:
    """Whether the texts hold only digits and marks. Most do, and are spared the slow rewriting."""
    return not texts.str.contains(r"[^0-9.,-]|.-").any()


def _tidy(texts: pd.Index) -> pd.Index:
    """Accounting's minus signs, '(12)' and '12-', become '-12'."""
    if _are_plain(texts):
        return texts
    texts = texts.str.normalize("NFKC").str.replace("−", "-")
    return texts.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(
        r"^(.*\d)-$", r"-\1", regex=True
    )


def without_unit(cells: pd.Index, unit: str) -> pd.Index:
    """'150 kWh' as '150'. Any other unit stays on, so that its cell is not a number."""
    if _are_plain(cells):
        return cells
    return cells.str.replace(rf"(?i)(\d)[\s\xa0]*{unit}$", r"\1", regex=True)


def without_currency(cells: pd.Index) -> pd.Index:
    if _are_plain(cells):
        return cells
    return cells.str.replace(f"[ \xa0]*{_CURRENCY}[ \xa0]*", "", regex=True)


def _is_typed(texts: pd.Index) -> Array:
    return np.asarray(texts.str.endswith(TYPED_NUMBER))


def decimal_mark(columns: Mapping[str, pd.Index], is_comma_separated: bool) -> str | Problem | None:
    """'point' or 'comma', from numeric columns' distinct cells; None if none has a mark."""
    votes = 0
    doubtful: list[tuple[str, str, bool]] = []
    for header, cells in columns.items():
        texts = _tidy(cells[~_is_typed(cells)])
        as_point, as_comma = (np.asarray(texts.str.fullmatch(p)) for p in _PATTERNS.values())
        votes += int((as_point & ~as_comma).sum() - (as_comma & ~as_point).sum())
        has_mark = np.asarray(texts.str.contains("[.,]"))
        has_whole_numbers = (as_point & ~has_mark & (texts != "0")).any()
        doubtful += [(header, t, has_whole_numbers) for t in texts[as_point & as_comma & has_mark]]
    if votes:
        return "point" if votes > 0 else "comma"
    for header, text, has_whole_numbers in doubtful:
        # Comma-separated files write decimal points; but 850 beside 1.500 looks like thousands.
        if not is_comma_separated or ("." in text and has_whole_numbers):
            finding = reading.DECIMAL_MARK(column=header, value=text)
            return Problem(finding, header, "decimal", ("point", "comma"))
    return "point" if doubtful else None


def parse_numbers(cells: pd.Index, decimal: str) -> Array:
    """The cells' values, NaN where one is not a number."""
    if cells.str.fullmatch(r"-?[0-9]+(\.[0-9]+)?" if decimal == "point" else "-?[0-9]+").all():
        return pa.array(cells, pa.large_string()).cast(pa.float64()).to_numpy()
    texts = _tidy(cells)
    is_typed = _is_typed(texts) & np.asarray(texts.str.fullmatch(_PATTERNS["point"]))
    is_number = np.asarray(texts.str.fullmatch(_PATTERNS[decimal])) | is_typed
    group = "," if decimal == "point" else "."
    digits = texts.str.replace(f"[{group} '’]", "", regex=True).str.replace(",", ".")
    return digits.where(~is_typed, texts).where(is_number).astype("float64").to_numpy()
