"""What each customer's bills allow them to have taken, in a few numbers: their claim on a loss."""

import numpy as np
import pandas as pd

from metersift.balance.areas import Catchment
from metersift.balance.metering import periods_by
from metersift.balance.network import NOWHERE
from metersift.common.arrays import Array, first_day_of, ratio
from metersift.consumption.bills import Ledger
from metersift.consumption.monthly import daily_averages
from metersift.features import columns
from metersift.features.customers import CustomerRecords
from metersift.features.falls import falls_in

RELATIVE_USE = "relative_use_"
# With no model: the odds of a theft that left no mark on the bills.
UNMARKED_ODDS = 0.03


def claims_of(
    catchment: Catchment,
    records: CustomerRecords,
    ids: pd.Series,
    kwh_per_day: Array,
    probability: Array | None = None,
    score: Array | None = None,
) -> pd.DataFrame:
    """A row for each id. `kwh_per_day` has a column a month, up to the network's last.

    The prior is the model's `probability`, or else the day-one `score`, which is a rough chance
    too. With neither, it comes from the clearest fall in the bills.
    """
    network = catchment.network
    last_day = first_day_of(np.array([network.months.stop])) - 1
    asset = network.asset_of(records.at(ids, np.repeat(last_day, len(ids))))
    fed_by = catchment.fed_by.reindex(ids).to_numpy(float)
    asset = np.where(np.isnan(fed_by), asset, fed_by).astype(int)
    kwh_per_day = kwh_per_day[:, -len(network.months) :]
    season = catchment.season[-kwh_per_day.shape[1] :]
    level, use = _relative(kwh_per_day / season)
    falls = falls_in(use)

    odds = UNMARKED_ODDS + falls.theft_odds
    prior = odds / (1 + odds)
    for better in (score, probability):
        if better is not None:
            prior = np.where(np.isnan(better), prior, better)
    window = _filled(use, catchment.window_months).astype(np.float16)
    numbers = {
        "prior": prior,
        "kwh_per_day": level.astype(np.float32),
        "fall_months_ago": falls.months_ago.astype(np.int8),
        "before_fall": falls.before.astype(np.float16),
        "after_fall": falls.after.astype(np.float16),
        "fall_odds": falls.theft_odds.astype(np.float16),
        "failed_meter_odds": falls.failed_meter_odds.astype(np.float16),
        **dict(zip(columns.lags(RELATIVE_USE, window.shape[1]), window.T, strict=True)),
    }
    area = np.where(asset == NOWHERE, NOWHERE, catchment.area_of[asset]).astype(np.int32)
    return pd.DataFrame({"customer_id": ids, "area": area, **numbers}, index=ids.index)


def claims_from_bills(
    catchment: Catchment, ledger: Ledger, records: CustomerRecords
) -> pd.DataFrame:
    """The claims of the customers who were read in the window, where there is no model."""
    months = catchment.network.months
    periods = periods_by(ledger, months)
    cutoff = np.full(len(ledger.customer_ids), months.stop)
    kwh_per_day = daily_averages(periods[~periods["is_estimated"]], cutoff, len(months))
    is_read = ~np.isnan(kwh_per_day[:, -catchment.window_months :]).all(axis=1)
    ids = pd.Series(ledger.customer_ids[is_read], dtype="str")
    return claims_of(catchment, records, ids, kwh_per_day[is_read])


def _relative(use: Array) -> tuple[Array, Array]:
    """Each customer's mean, and their months as multiples of it."""
    level = np.nan_to_num(ratio(np.nansum(use, axis=1), (~np.isnan(use)).sum(axis=1)))
    return level, use / np.where(level > 0, level, 1)[:, None]


def _filled(use: Array, months: int) -> Array:
    """The last months, with each unknown one as the month before it, or as no use at the start."""
    padded = np.pad(use, [(0, 0), (max(months - use.shape[1], 0), 0)], mode="edge")
    return pd.DataFrame(padded).ffill(axis=1).fillna(0).to_numpy()[:, -months:]
