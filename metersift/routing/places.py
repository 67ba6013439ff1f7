"""Zones and streets as people mean them, whatever their spelling."""

import pandas as pd

from metersift.common.arrays import texts
from metersift.common.geography import has_position

_HOUSE_NUMBER = r"\d+[a-z]?\b"
# "12 Elm Street" has its number first. In "25 de Mayo 340" and "Calle 9 340" it comes last.
_NUMBER_FIRST = rf"^(?P<number>{_HOUSE_NUMBER}),? (?!de )(?P<street>[^,]+)"
_NUMBER_LAST = rf"^(?P<street>[^,]+?),? (?:n[o°.]* ?|# ?)?(?P<number>{_HOUSE_NUMBER})(?! \d| de )"


def zone_names(zones: pd.Series) -> pd.Series:
    """One spelling for each zone: 'WEST' is 'West'. Missing stays missing."""
    spelled = zones.astype("str").str.strip().replace("", None)
    spellings = spelled.dropna().drop_duplicates()
    plainest_first = sorted(spellings, key=lambda name: (name.isupper() or name.islower(), name))
    names = {name.lower(): name for name in reversed(plainest_first)}
    return spelled.str.lower().map(names).astype("str")


def address_parts(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's `zone`, `street` and `number`, for grouping and sorting."""
    address = _folded(texts(rows, "address"))
    parts = address.str.extract(_NUMBER_FIRST).fillna(address.str.extract(_NUMBER_LAST))
    return pd.DataFrame(
        {
            "zone": _folded(texts(rows, "zone")),
            "street": parts["street"].fillna(address),
            "number": parts["number"].str.extract(r"(\d+)", expand=False).astype(float),
        }
    )


def in_street_order(rows: pd.DataFrame) -> pd.DataFrame:
    keys = address_parts(rows).assign(customer_id=rows["customer_id"])
    return rows.loc[keys.sort_values(list(keys)).index]


def best_positions(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's own coordinates; else the middle of its street's rows, or else of its zone's."""
    own = rows[["latitude", "longitude"]].astype(float).where(has_position(rows))
    return own.fillna(of_neighbours(own, rows, "median"))


def of_neighbours(values: pd.DataFrame, rows: pd.DataFrame, summary: str) -> pd.DataFrame:
    """For each row, a summary of the values in its street or, where that has none, its zone."""
    parts = address_parts(rows)
    street = parts["zone"].fillna("") + "/" + parts["street"]
    of_street, of_zone = (
        values.groupby(place).agg(summary).reindex(place).set_axis(rows.index)
        for place in (street, parts["zone"])
    )
    return of_street.fillna(of_zone)


def _folded(text: pd.Series) -> pd.Series:
    unaccented = text.str.normalize("NFKD").str.replace("[\u0300-\u036f]", "", regex=True)
    return unaccented.str.lower().str.replace(r"\s+", " ", regex=True).str.strip()
