"""CSV that is safe to open in a spreadsheet: text that looks like a formula stays text."""

from pathlib import Path
from typing import TextIO

import pandas as pd


def write_csv(rows: pd.DataFrame, path: Path | TextIO, append: bool = False) -> None:
    texts = rows.select_dtypes(["str", "category", "object"]).columns
    rows = rows.assign(**{name: _defused(rows[name].astype("str")) for name in texts})
    header = not append and _defused(rows.columns.to_series().astype("str")).tolist()
    rows.to_csv(path, index=False, header=header, mode="a" if append else "w", lineterminator="\n")


def _defused(text: pd.Series) -> pd.Series:
    is_formula = text.str.match(r"[=+\-@\t\r]") & ~text.str.fullmatch(r"[+-]?[\d.,]*")
    return text.mask(is_formula, "'" + text)
