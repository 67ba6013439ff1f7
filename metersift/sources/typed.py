"""A batch of cells to rows of one of the tables."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.errors import DataRefusedError
from metersift.settings.sources import Source
from metersift.sources.cells import Cells, as_text, each_spelling, matching
from metersift.sources.dates import month_number
from metersift.sources.words import CHOICES, FLAGS, KWH_A_UNIT, plain, unit_named
from metersift.tables import COLUMNS, DECLARATIONS, Table


def typed_rows(cells: Cells, table: Table, source: Source) -> pd.DataFrame:
    """Every row of the batch; `cells.verdicts` says which of them count."""
    declaration = DECLARATIONS[table]
    kinds = {ours: kind for ours, kind in COLUMNS[table].items() if cells.layout.has(ours)}
    if "outcome" in kinds:
        is_blank = cells.raw("outcome").isna().to_numpy()
        cells.verdicts.filter(is_blank, "not_visited", "the outcome is empty")
    if declaration.is_metered:
        kwh_a_unit = _kwh_a_unit(cells)
    columns = {ours: _read(cells, ours, kind, source) for ours, kind in kinds.items()}
    if "recovered_kwh" in columns:
        columns["recovered_kwh"] = columns["recovered_kwh"] * KWH_A_UNIT[cells.spelling.unit]
    if declaration.keeps_attributes:
        for name, at in cells.layout.attributes.items():
            columns[name] = cells.text_of(cells.batch.cells[at])
    if declaration.is_metered:
        _require_clear_dates(cells, columns, source)
        columns |= _period(cells, columns) | _energy(cells, columns, kwh_a_unit)
        if "reader_remark" in columns and "is_estimated" not in columns:
            columns["is_estimated"] = matching(cells.text("reader_remark"), _says_estimated)
        if source.repeated_rows == "sum":
            columns["is_part"] = np.ones(len(cells.batch.lines), bool)
    return pd.DataFrame({**columns, "line": cells.batch.lines}, copy=False)


def _read(cells: Cells, ours: str, kind: str, source: Source) -> pd.Series | Array:
    if kind == "flag":
        words = cells.word(ours, FLAGS[ours])
        return (words == "true").astype("boolean").mask(words.isna())
    if ours == "outcome":
        own_words = {plain(word): meaning for word, meaning in source.outcomes.items()}
        return cells.word(ours, CHOICES[ours] | own_words, " (see --option outcomes.WORD=fraud)")
    if kind == "word":
        return cells.word(ours, CHOICES[ours])
    return {"text": cells.text, "date": cells.date, "number": cells.number}[kind](ours)


def _says_estimated(remark: str) -> bool:
    words = set(remark.split())
    return bool(words & {"estimated", "estimada", "estimado"} and not words & {"not", "no", "nao"})


def _kwh_a_unit(cells: Cells) -> Array | float:
    usual = KWH_A_UNIT[cells.spelling.unit]
    if not cells.layout.has("unit"):
        return usual
    column = as_text(cells.raw("unit"))
    units = [unit_named(text) for text in column.cat.categories]
    for text, unit in zip(column.cat.categories, units, strict=True):
        rows = (column == text).to_numpy()
        if unit is None:
            cells.verdicts.quarantine(rows, "unknown_unit", f"the unit '{text}' is not known")
        elif unit not in KWH_A_UNIT:
            cells.verdicts.filter(rows, "other_unit", f"'{text}' is not a unit of electric energy")
    factors = np.array([KWH_A_UNIT.get(unit or "", np.nan) for unit in units], float)
    return each_spelling(column, lambda _: factors, usual)


def _require_clear_dates(
    cells: Cells, columns: dict[str, pd.Series | Array], source: Source
) -> None:
    """1 March, under a heading that says only 'date', may close February or name March."""
    title = cells.layout.title("period_end")
    is_settled = "period_end" in source.columns or {"period_start", "register_end"} & set(columns)
    if is_settled or cells.layout.has("days") or plain(title) not in ("date", "fecha", "data"):
        return
    days = pd.Series(columns["period_end"]).dt.day.dropna()
    if len(days) and (days == 1).all():
        raise DataRefusedError(
            f"Column '{title}' holds firsts of months, which may be read dates or name the month.",
            f"Say which: --column period_end={title} or --column month={title}.",
        )


def _period(cells: Cells, columns: dict[str, pd.Series | Array]) -> dict[str, Array]:
    if "period_end" not in columns:
        month = _month(cells)
        return {
            "period_start": month.astype("datetime64[D]"),
            "period_end": (month + np.timedelta64(1, "M")).astype("datetime64[D]"),
        }
    if "period_start" not in columns and cells.layout.has("days"):
        return {"period_start": columns["period_end"] - cells.number("days").astype("m8[D]")}
    return {}


def _month(cells: Cells) -> Array:
    if cells.layout.has("year"):
        number = each_spelling(
            as_text(cells.raw("month")),
            lambda texts: np.array([month_number(text) for text in texts], float),
            np.nan,
        )
        if not np.isnan(number).all():
            return january_of(cells.number("year")) + (number - 1).astype("m8[M]")
    return cells.month("month")


def january_of(year: Array) -> Array:
    return ((np.where(year < 100, year + 2000, year) - 1970) * 12).astype("datetime64[M]")


def _energy(
    cells: Cells, columns: dict[str, pd.Series | Array], kwh_a_unit: Array | float
) -> dict[str, Array]:
    values = [columns[name] for name in ("kwh", "register_end") if name in columns]
    cells.verdicts.filter(np.isnan(np.fmax.reduce(values)), "no_value", "there is no reading")
    if np.all(kwh_a_unit == 1):
        return {}
    converted = {}
    if "kwh" in columns:
        converted["kwh"] = columns["kwh"] * kwh_a_unit
    if "unmetered_kwh" in columns:
        converted["unmetered_kwh"] = columns["unmetered_kwh"] * kwh_a_unit
    if "register_end" in columns:
        # Registers keep their digits, which rollovers are judged by.
        converted["multiplier"] = np.nan_to_num(columns.get("multiplier", 1), nan=1) * kwh_a_unit
    return converted
