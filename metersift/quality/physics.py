"""A file set against the world that the other tables describe. A misread column rarely fits it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, days_of, month_of, texts
from metersift.common.months import Month
from metersift.findings import Example, Finding, Kind
from metersift.findings import deliveries as kinds
from metersift.quality.evidence import about_rows, with_examples
from metersift.quality.ids import FEWEST_IDS

# Heavy theft triples the supply. The least of ratios and units makes it ten times off.
_MOST_TIMES_THE_BILLS = 8
_MOST_TIMES_THE_RATING = 3
_MOST_LEVELS = 10
_NEAR_DEGREES, _NEAR_SPREADS = 3, 10
_MONTHS_BEFORE_BILLS, _MONTHS_AFTER_BILLS = 12, 3
COORDINATES = ["latitude", "longitude"]


def use_below(use: pd.Series, customers: pd.DataFrame, parents: pd.Series) -> pd.Series:
    """By asset, the `use` of all the customers under it. `use` and `parents` are indexed by id."""
    customers = customers.drop_duplicates("customer_id", keep="last").set_index("customer_id")
    transformer, feeder = texts(customers, "transformer"), texts(customers, "feeder")
    parents = parents.dropna().combine_first(feeder.groupby(transformer).first().dropna())
    levels = [use.groupby(transformer.fillna(feeder).reindex(use.index)).sum()]
    for _ in range(_MOST_LEVELS):
        levels.append(levels[-1].groupby(parents.reindex(levels[-1].index)).sum())
    return pd.concat(levels).groupby(level=0).sum()


def supply_findings(
    supplied: pd.Series, used: pd.Series, rated_kva: pd.Series
) -> Iterator[Finding]:
    """Each is indexed by asset. What was `supplied` and `used` is in kWh a day."""
    supplied = supplied[supplied > 0]
    used, most = (each[each > 0].reindex(supplied.index) for each in (used, rated_kva * 24))
    yield from _far_off(kinds.SUPPLY_OVER_RATING, supplied / most, _MOST_TIMES_THE_RATING, supplied)
    yield from _far_off(kinds.SUPPLY_OVER_BILLS, supplied / used, _MOST_TIMES_THE_BILLS, supplied)
    # One meter that has all but stopped is the balance's to report.
    under = _far_off(kinds.SUPPLY_UNDER_BILLS, used / supplied, _MOST_TIMES_THE_BILLS, used)
    yield from (each for each in under if each.severity == "critical")


def _far_off(kind: Kind, times: pd.Series, limit: float, kwh: pd.Series) -> Iterator[Finding]:
    """Critical if the assets beyond the limit have most of the energy that was compared."""
    if len(beyond := times[times > limit]):
        is_most = 2 * kwh[beyond.index].sum() > kwh[times.notna()].sum()
        finding = (kind if is_most else kind.variant(severity="warning"))(times=beyond.median())
        examples = [
            Example("", 0, f"{asset} ({each:,.0f} times)") for asset, each in beyond.items()
        ]
        yield with_examples(finding, len(beyond), examples)


def points_of(rows: pd.DataFrame) -> Array:
    """The latitude and longitude of the rows that have both."""
    return rows.reindex(columns=COORDINATES).dropna().to_numpy(float)


def territory_findings(rows: pd.DataFrame, known: Array) -> list[Finding]:
    """Names the rows that lie far from the `known` points, or else from the other rows."""
    rows = rows[rows.reindex(columns=COORDINATES).notna().all(axis="columns")]
    points = points_of(rows)
    if not len(points):
        return []
    territory = known if len(known) else points
    centre = np.median(territory, axis=0)
    near = max(_NEAR_DEGREES, _NEAR_SPREADS * np.median(np.hypot(*(territory - centre).T)))

    def is_far(each: Array) -> Array:
        return np.asarray(np.hypot(*(each - centre).T) > near)

    mirrors = [points * signs for signs in ((1, 1), (1, -1), (-1, 1), (-1, -1))]
    fits_otherwise = any(is_far(each).mean() < 0.5 for m in mirrors for each in (m, m[:, ::-1]))
    is_misread = is_far(points).mean() > 0.5 and fits_otherwise
    kind = kinds.MIRRORED_COORDINATES if is_misread else kinds.FAR_COORDINATES
    return about_rows(kind(), rows, is_far(points), COORDINATES)


def date_findings(rows: pd.DataFrame, column: str, billed: Sequence[Month]) -> list[Finding]:
    """Names the rows whose date is long before or after the `billed` months."""
    months = month_of(days_of(rows[column]))
    is_early = months < billed[0] - _MONTHS_BEFORE_BILLS
    is_outside = is_early | (months > billed[-1] + _MONTHS_AFTER_BILLS)
    is_misread = is_early.all() and len(rows) >= FEWEST_IDS
    kind = kinds.ALL_DATES_BEFORE_BILLS if is_misread else kinds.DATES_OUTSIDE_BILLS
    return about_rows(kind(first=billed[0], last=billed[-1]), rows, is_outside, [column])
