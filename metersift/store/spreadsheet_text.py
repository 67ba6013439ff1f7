"""CSV that is safe to open in a spreadsheet: text that looks like a formula stays text."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

# A spreadsheet that splits on semicolons or tabs ignores our quotes, and starts a cell after these.
_CELL_START, _FORMULA_START = r"[;\t\r\n]", r'"*[=+\-@]'
# Before Python 3.13, `csv` quotes a carriage return only if the row's ending has one too.
_ROW_END = "\r\x1e\x1f\n"


def write_csv(rows: pd.DataFrame, path: Path | TextIO, append: bool = False) -> None:
    rows = _with_text_defused(rows)
    header = not append and _defused(rows.columns.to_series().astype("str")).tolist()
    text = rows.to_csv(index=False, header=header, lineterminator=_ROW_END).replace(_ROW_END, "\n")
    if isinstance(path, Path):
        with path.open("a" if append else "w", encoding="utf-8", newline="") as file:
            file.write(text)
    else:
        path.write(text)


def write_large_csv(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """For many rows under headings of our own. Arrow is ten times faster, and quotes all text."""
    with path.open("wb") as file:
        for number, rows in enumerate(parts):
            table = pa.Table.from_pandas(_with_text_defused(rows), preserve_index=False)
            options = pyarrow.csv.WriteOptions(include_header=number == 0, quoting_header="none")
            pyarrow.csv.write_csv(table, file, options)


def _with_text_defused(rows: pd.DataFrame) -> pd.DataFrame:
    texts = rows.select_dtypes(["str", "category", "object"]).columns
    return rows.assign(**{name: _defused(rows[name].astype("str")) for name in texts})


def _defused(text: pd.Series) -> pd.Series:
    is_formula = text.str.match(r"[=+\-@\t\r]") & ~text.str.fullmatch(r"[+-]?[\d.,]*")
    text = text.mask(is_formula, "'" + text)
    return text.str.replace(f"({_CELL_START})({_FORMULA_START})", r"\1'\2", regex=True)


def as_it_was(text: pd.Series) -> pd.Series:
    """Text that was read back from one of these files, without the marks that guard it."""
    text = text.str.replace(f"({_CELL_START})'({_FORMULA_START})", r"\1\2", regex=True)
    return text.str.replace(r"^'([=+\-@\t\r])", r"\1", regex=True)
