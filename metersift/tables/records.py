"""Which of a customer's or an asset's records are in force.

A file says nothing of the columns that it lacks. Each column therefore has a history of its own,
made of the rows whose files had it, and a record is all the columns as they stood on its date.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, days_of
from metersift.tables import BOOKKEEPING

# The store adds these to say which columns a row's file had, one a line, and whether that file
# came within a day of the table's first.
FILE_COLUMNS, IS_OF_FIRST_DAY = "_file_columns", "_is_of_first_day"
# Keeps the rows that no other replaces, with their index. An id's rows stay in order of time.
Rule = Callable[[pd.DataFrame], pd.DataFrame]


def records_in_force(rows: pd.DataFrame) -> pd.DataFrame:
    """Each customer's whole record from each date on."""
    return whole_records(rows, "customer_id", not_replaced)


def not_replaced(rows: pd.DataFrame) -> pd.DataFrame:
    """A later delivery replaces a record of the same date; an undated one replaces them all."""
    if rows["customer_id"].is_unique:
        return rows
    key = ["customer_id"]
    if "valid_from" in rows:
        undated_in = rows["delivery"].where(rows["valid_from"].isna())
        rows = rows[~(rows["delivery"] < undated_in.groupby(rows["customer_id"]).transform("max"))]
        key.append("valid_from")
    newest_last = [name for name in ("delivery", "known_on") if name in rows]
    content = [name for name in rows.columns if name not in (*key, *newest_last, *BOOKKEEPING)]
    rows = rows.sort_values([*key, *newest_last, *content], na_position="first")
    return rows.drop_duplicates(key, keep="last")


def whole_records(rows: pd.DataFrame, id_column: str, rule: Rule) -> pd.DataFrame:
    """A row for each id and `valid_from` on which, by the `rule`, any column got a value."""
    histories = column_histories(rows, id_column, rule)
    rows = rows.drop(columns=[FILE_COLUMNS, IS_OF_FIRST_DAY], errors="ignore")
    if len(histories) == 1:
        return rows.loc[histories[0][1]].reset_index(drop=True)
    owner = pd.factorize(rows[id_column], sort=True)[0]
    day = days_of(rows["valid_from"]) if "valid_from" in rows else NO_DAY
    when = pd.Series(owner * (4 * -NO_DAY) + day, rows.index)
    changes = when[np.unique(np.concatenate([kept for _, kept in histories]))]
    changes = changes.sort_values(kind="stable").drop_duplicates(keep="last")
    records = rows.loc[changes.index].reset_index(drop=True)
    for names, kept in histories:
        own = when[kept].sort_values(kind="stable")
        latest = np.searchsorted(own, changes, side="right") - 1
        found = rows.loc[own.index].reset_index(drop=True).reindex(latest).set_axis(records.index)
        records[names] = found[names].where(found[id_column] == records[id_column], axis="index")
    return records


def column_histories(
    rows: pd.DataFrame, id_column: str, rule: Rule
) -> list[tuple[list[str], Array]]:
    """Each set of columns that the same files had, with the labels of its rows in force."""
    files = set(rows[FILE_COLUMNS].unique()) if FILE_COLUMNS in rows else set()
    if len(files) < 2:
        return [([], rule(rows).index.to_numpy())]
    columns_of = defaultdict(list)
    for name in rows.columns.difference([id_column, "valid_from", "known_on"]):
        if having := frozenset(file for file in files if name in file.split("\n")):
            columns_of[having].append(name)
    # A file of nothing but ids still says who is a customer.
    columns_of.setdefault(frozenset(files), [])
    return [
        (names, rule(rows[rows[FILE_COLUMNS].isin(having)]).index.to_numpy())
        for having, names in columns_of.items()
    ]
