"""Each area's unexplained energy, shared out among the customers who could account for it.

`suspects_of` sums up each partition's customers in a few numbers, and `share_out` weighs them all.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metersift.balance.areas import AreaMap, Balance
from metersift.balance.causes import UNMARKED_ODDS
from metersift.balance.seating import RELATIVE_USE, weighed
from metersift.common.arrays import Array, first_day_of, ratio
from metersift.common.parallel import Mapper, in_turn
from metersift.features import columns
from metersift.features.customers import CustomerRecords
from metersift.features.falls import falls_in

# The chance that an area's balance says nothing of a customer, as when they are fed from another.
_BEYOND_THE_BALANCE = 0.05
# The balance is given as a reason where it multiplies the odds by this much.
_TELLING_LIFT = 1.5
_EVIDENCE = ("matches_fall", "matches_use", "lossy_area")


def areas_of(area_map: AreaMap, records: CustomerRecords, ids: pd.Series) -> Array:
    """The metered area that feeds each customer, or `NOWHERE`."""
    network = area_map.network
    last_day = first_day_of(np.array([network.months.stop])) - 1
    return area_map.areas(ids, network.asset_of(records.at(ids, np.repeat(last_day, len(ids)))))


def suspects_of(
    area_map: AreaMap, records: CustomerRecords, ids: pd.Series, kwh_per_day: Array, prior: Array
) -> pd.DataFrame:
    """For each id, its area, its prior chance of theft, and its use and fall in a few numbers.

    `kwh_per_day` has a column a month, up to the network's last.
    """
    rows = pd.DataFrame({"customer_id": ids, "area": areas_of(area_map, records, ids)})
    rows = pd.concat([rows, described(area_map, kwh_per_day).set_axis(ids.index)], axis=1)
    return rows.assign(prior=prior)


def described(area_map: AreaMap, kwh_per_day: Array) -> pd.DataFrame:
    """Each row's use and clearest fall, and the `prior` chance of theft that those give."""
    kwh_per_day = kwh_per_day[:, -len(area_map.season) :]
    level, use = _relative(kwh_per_day / area_map.season[-kwh_per_day.shape[1] :])
    falls = falls_in(use)
    odds = UNMARKED_ODDS + falls.theft_odds
    window = _filled(use, area_map.window_months).astype(np.float16)
    return pd.DataFrame(
        {
            "prior": odds / (1 + odds),
            "kwh_per_day": level.astype(np.float32),
            "fall_months_ago": falls.months_ago.astype(np.int8),
            "before_fall": falls.before.astype(np.float16),
            "after_fall": falls.after.astype(np.float16),
            "fall_odds": falls.theft_odds.astype(np.float16),
            "failed_meter_odds": falls.failed_meter_odds.astype(np.float16),
            **dict(zip(columns.lags(RELATIVE_USE, window.shape[1]), window.T, strict=True)),
        }
    )


def suspects_from_bills(
    area_map: AreaMap, customers: pd.DataFrame, mean_kw: Array, areas: pd.Index | None = None
) -> pd.DataFrame:
    """`suspects_of` one part of `BilledTotals.customers`, in these areas or in all.

    Those who were not read in the window are left out.
    """
    area = area_map.areas(customers["customer_id"], customers["asset"])
    is_wanted = ~np.isnan(mean_kw[:, -area_map.window_months :]).all(axis=1)
    if areas is not None:
        is_wanted &= np.isin(area, areas)
    rows = customers[["customer_id"]].assign(area=area)[is_wanted]
    return rows.join(
        described(area_map, 24 * mean_kw[is_wanted].astype(float)).set_axis(rows.index)
    )


def _relative(use: Array) -> tuple[Array, Array]:
    """Each customer's mean, and their months as multiples of it."""
    level = np.nan_to_num(ratio(np.nansum(use, axis=1), (~np.isnan(use)).sum(axis=1)))
    return level, use / np.where(level > 0, level, 1)[:, None]


def _filled(use: Array, months: int) -> Array:
    """The last months, with each unknown one as the month before it, or as no use at the start."""
    padded = np.pad(use, [(0, 0), (max(months - use.shape[1], 0), 0)], mode="edge")
    return pd.DataFrame(padded).ffill(axis=1).fillna(0).to_numpy()[:, -months:]


def share_out(
    balance: Balance, suspects: Sequence[pd.DataFrame], run: Mapper = in_turn
) -> list[pd.DataFrame]:
    """Each suspect's part in their area's loss, in frames that match those given.

    `chance` is the prior after the balance. `accountable_kwh` is the customer's expected share of
    `area_kwh`, the loss still to be found there: it is of the same months, and an area's shares
    never add up to more. Outside every metered area, the chance is the prior and the rest is
    missing.
    """
    found = weighed(balance, suspects, run).suspects
    lost_kwh = balance.unexplained.total(balance.unexplained.kwh)
    parts = [_shares(balance, *part, lost_kwh) for part in zip(suspects, found, strict=True)]
    claims = [
        rows["accountable_kwh"].groupby(each["area"]).sum()
        for rows, each in zip(parts, suspects, strict=True)
    ]
    claimed = pd.concat(claims).groupby("area").sum()
    for rows, each in zip(parts, suspects, strict=True):
        rows["accountable_kwh"] = within(rows["accountable_kwh"], each["area"], lost_kwh, claimed)
    return parts


def within(kwh: pd.Series, area: pd.Series, lost_kwh: Array, claimed: pd.Series) -> pd.Series:
    """Whole kWh, scaled down in each area where all that is `claimed` is more than it lost."""
    scale = (lost_kwh[claimed.index].clip(0) / claimed.clip(lower=1)).clip(upper=1)
    return (kwh * area.map(scale) // 1).astype(np.float32)


def _shares(
    balance: Balance, suspects: pd.DataFrame, found: Array, lost_kwh: Array
) -> pd.DataFrame:
    (chance, kwh, is_by_fall), prior = found, suspects["prior"].to_numpy()
    area = suspects["area"].to_numpy()
    area_kwh = np.append(lost_kwh, np.nan)[area]
    # Whole kWh, so that their sum does not depend on how the customers were partitioned.
    expected_kwh = (chance * kwh).round()
    chance = np.where(np.isnan(chance), prior, chance + _BEYOND_THE_BALANCE * (prior - chance))
    is_telling = (chance * (1 - prior) > _TELLING_LIFT * prior * (1 - chance)) & (area_kwh > 0)
    evidence = np.select([~is_telling, is_by_fall == 1, chance > 0.5], [-1, 0, 1], 2)
    return pd.DataFrame(
        {
            "customer_id": suspects["customer_id"],
            "area": balance.areas["asset_id"].reindex(area).array,
            "prior": prior,
            "chance": chance,
            "accountable_kwh": expected_kwh,
            "area_kwh": area_kwh.astype(np.float32),
            "evidence": pd.Categorical.from_codes(evidence, _EVIDENCE),
        }
    )
