"""The utility's own list of whom to visit, read like any export of customers."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.common.errors import DataRefusedError, private
from metersift.common.months import Month
from metersift.settings.sources import Limits, Source, require_file
from metersift.sources.export import Export
from metersift.sources.problems import Problem, UnreadableFileError
from metersift.sources.values.dates import BILL_SPACING, date_order, parse_month
from metersift.sources.values.numbers import decimal_mark, parse_numbers

_MONTH_HEADERS = ("month", "mes", "period", "periodo", "date", "fecha", "data")
_RANK_HEADERS = (
    *("rank", "ranking", "priority", "position", "order"),
    *("prioridad", "posicion", "orden", "puesto", "prioridade", "posicao", "ordem"),
)


def read_own_list(path: Path, source: Source, limits: Limits) -> pd.DataFrame:
    """`customer_id`, `month` and `rank`; the last two are numbers, and NaN where not given.

    A row that cannot be read refuses the whole file, since a damaged list would lose unfairly.
    """
    require_file(path, limits)
    batches = []
    for rows in Export(path, "customers", source, limits):
        for number, verdict in enumerate(rows.verdicts.kinds):
            if verdict.is_bad:
                line = rows.typed["line"][rows.verdicts.kind_of_row == number].iloc[0]
                raise DataRefusedError(
                    f"{path.name}, line {line}: {private(verdict.finding.reason)}.", "Mend it."
                )
        batches.append(rows.typed[rows.verdicts.is_kept])
    listed = pd.concat(batches).dropna(subset="customer_id").set_index("line")
    if listed.empty:
        raise DataRefusedError(f"{path.name} names no customer.", "Export it again.")

    def settled(notation: str | Problem | None, usual: str) -> str:
        if isinstance(notation, Problem):
            raise UnreadableFileError([notation], file_name=path.name)
        return notation or usual

    def months(cells: pd.Series) -> list[float]:
        order = settled(
            source.date_order or date_order({str(cells.name): cells}, {}, BILL_SPACING), "dmy"
        )
        days = (parse_month(text, order) for text in cells.cat.categories)
        return [Month.of(day) if day else np.nan for day in days]

    def ranks(cells: pd.Series) -> list[float]:
        texts = cells.cat.categories
        decimal = source.decimal or decimal_mark({str(cells.name): texts}, path.suffix == ".csv")
        return list(parse_numbers(texts, settled(decimal, "point")))

    columns = {
        "customer_id": listed["customer_id"].astype("str"),
        "month": _optional(listed, _MONTH_HEADERS, months, path, "month"),
        "rank": _optional(listed, _RANK_HEADERS, ranks, path, "number"),
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _optional(
    listed: pd.DataFrame,
    headers: Sequence[str],
    read: Callable[[pd.Series], list[float]],
    path: Path,
    noun: str,
) -> pd.Series:
    """The values of the first of these columns that the file has, or NaN throughout."""
    header = next((name for name in headers if name in listed), None)
    if header is None:
        return pd.Series(np.nan, listed.index)
    cells = listed[header].astype("str").astype("category")
    values = pd.Series(np.array([*read(cells), np.nan])[cells.cat.codes], listed.index)
    if len(unread := cells[cells.notna() & values.isna()]):
        raise DataRefusedError(
            f"{path.name}, line {unread.index[0]}: {private(unread.iloc[0])} in column '{header}' "
            f"is not a {noun}.",
            "Mend it, or leave the column out.",
        )
    return values
