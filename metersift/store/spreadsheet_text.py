"""CSV that is safe to open in a spreadsheet: text that looks like a formula stays text."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv


def write_csv(rows: pd.DataFrame, path: Path | TextIO, append: bool = False) -> None:
    rows = _with_text_defused(rows)
    header = not append and _defused(rows.columns.to_series().astype("str")).tolist()
    rows.to_csv(path, index=False, header=header, mode="a" if append else "w", lineterminator="\n")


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
    return text.mask(is_formula, "'" + text)
