"""What the checks ask of a column that is not read."""

import pandas as pd

from metersift.findings import reading
from metersift.sources.formats.grid import as_text
from metersift.sources.problems import Problem
from metersift.sources.values.cells import Cells


def kept_texts(cells: Cells, at: int) -> pd.Series:
    return as_text(cells.batch.cells[at])[cells.verdicts.is_kept].dropna().astype("str")


def holds_figures(cells: Cells, at: int) -> bool:
    """Numbers, with or without a unit. 'Core type' holds none, whatever its header suggests."""
    return bool(kept_texts(cells, at).str.fullmatch(r"\D{0,4}\d[\d.,' ]*\D{0,6}").any())


def either(ours: str, title: str, name: str) -> Problem:
    finding = reading.AMBIGUOUS_COLUMN(columns=f"{title!r} and {name!r}", ours=ours)
    return Problem(finding, option=f"columns.{ours}", values=(title, name))
