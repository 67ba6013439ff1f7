"""Which of a customer's records are in force."""

import pandas as pd

from metersift.tables import BOOKKEEPING


def records_in_force(rows: pd.DataFrame) -> pd.DataFrame:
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
    return rows.drop_duplicates(key, keep="last", ignore_index=True)
