"""Each area's unexplained energy, shared out among the customers who could account for it.

`suspects_of` sums up each partition's customers in a few numbers, and `share_out` weighs them all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.balance.areas import LOSSES, AreaMap, Balance
from metersift.balance.causes import UNMARKED_ODDS, SuspectGrid, attribute
from metersift.balance.metering import periods_by
from metersift.balance.network import NOWHERE
from metersift.balance.unexplained import Unexplained
from metersift.common.arrays import Array, continues, first_day_of, ratio
from metersift.common.parallel import Mapper, in_turn
from metersift.consumption.monthly import daily_averages
from metersift.features import columns
from metersift.features.customers import CustomerRecords
from metersift.features.falls import falls_in
from metersift.features.partition import Partition

_RELATIVE_USE = "relative_use_"
_BLOCK_CUSTOMERS = 100_000
_BATCH_CUSTOMERS = 3000
# The chance that an area's balance says nothing of a customer, as when they are fed from another.
_BEYOND_THE_BALANCE = 0.05
# The balance is given as a reason where it multiplies the chance by this much.
_TELLING_LIFT = 1.5
_GRID_COLUMNS = (
    *("prior", "fall_months_ago", "before_fall", "after_fall"),
    *("fall_odds", "failed_meter_odds"),
)
_EVIDENCE = ("matches_fall", "matches_use", "lossy_area")


def areas_of(area_map: AreaMap, records: CustomerRecords, ids: pd.Series) -> Array:
    """The metered area that feeds each customer, or `NOWHERE`."""
    network = area_map.network
    last_day = first_day_of(np.array([network.months.stop])) - 1
    asset = network.asset_of(records.at(ids, np.repeat(last_day, len(ids))))
    fed_by = area_map.fed_by.reindex(ids).to_numpy(float)
    asset = np.where(np.isnan(fed_by), asset, fed_by).astype(int)
    return np.where(asset == NOWHERE, NOWHERE, area_map.area_of[asset]).astype(np.int32)


def suspects_of(
    area_map: AreaMap,
    records: CustomerRecords,
    ids: pd.Series,
    kwh_per_day: Array,
    prior: Array | None = None,
) -> pd.DataFrame:
    """For each id, its area, its prior chance of theft, and its use and fall in a few numbers.

    `kwh_per_day` has a column a month, up to the network's last. Unless a `prior` is given, it
    comes from the clearest fall in the bills.
    """
    network = area_map.network
    kwh_per_day = kwh_per_day[:, -len(network.months) :]
    season = area_map.season[-kwh_per_day.shape[1] :]
    level, use = _relative(kwh_per_day / season)
    falls = falls_in(use)

    if prior is None:
        odds = UNMARKED_ODDS + falls.theft_odds
        prior = odds / (1 + odds)
    window = _filled(use, area_map.window_months).astype(np.float16)
    numbers = {
        "prior": prior,
        "kwh_per_day": level.astype(np.float32),
        "fall_months_ago": falls.months_ago.astype(np.int8),
        "before_fall": falls.before.astype(np.float16),
        "after_fall": falls.after.astype(np.float16),
        "fall_odds": falls.theft_odds.astype(np.float16),
        "failed_meter_odds": falls.failed_meter_odds.astype(np.float16),
        **dict(zip(columns.lags(_RELATIVE_USE, window.shape[1]), window.T, strict=True)),
    }
    area = areas_of(area_map, records, ids)
    return pd.DataFrame({"customer_id": ids, "area": area, **numbers}, index=ids.index)


def suspects_from_bills(area_map: AreaMap, partition: Partition) -> pd.DataFrame:
    """`suspects_of` the customers who were read in the window, where there is no model."""
    ledger, records = partition.ledger, partition.records
    months = area_map.network.months
    periods = periods_by(ledger, months)
    cutoff = np.full(len(ledger.customer_ids), months.stop)
    kwh_per_day = daily_averages(periods[~periods["is_estimated"]], cutoff, len(months))
    is_read = ~np.isnan(kwh_per_day[:, -area_map.window_months :]).all(axis=1)
    ids = pd.Series(ledger.customer_ids[is_read], dtype="str")
    return suspects_of(area_map, records, ids, kwh_per_day[is_read])


def _relative(use: Array) -> tuple[Array, Array]:
    """Each customer's mean, and their months as multiples of it."""
    level = np.nan_to_num(ratio(np.nansum(use, axis=1), (~np.isnan(use)).sum(axis=1)))
    return level, use / np.where(level > 0, level, 1)[:, None]


def _filled(use: Array, months: int) -> Array:
    """The last months, with each unknown one as the month before it, or as no use at the start."""
    padded = np.pad(use, [(0, 0), (max(months - use.shape[1], 0), 0)], mode="edge")
    return pd.DataFrame(padded).ffill(axis=1).fillna(0).to_numpy()[:, -months:]


@dataclass(frozen=True)
class _Block:
    """Some whole areas. `suspects` is sorted by area, which is a row of the other arrays."""

    suspects: pd.DataFrame
    unexplained: Unexplained
    onset_months_ago: Array
    month_lengths: Array


def share_out(
    balance: Balance, suspects: Sequence[pd.DataFrame], run: Mapper = in_turn
) -> list[pd.DataFrame]:
    """Each suspect's part in their area's loss, in frames that match those given.

    `chance` is the prior after the balance, and `accountable_kwh` what the customer took in a
    year if they steal. Outside every metered area, the chance is the prior and the rest is missing.
    """
    starts = np.cumsum([0, *map(len, suspects)])
    found = np.full((3, starts[-1]), np.nan, np.float32)
    blocks = _blocks(balance, suspects, starts)
    for rows, values in run("share out losses", _attribute_block, blocks):
        found[:, rows] = values
    return [
        _shares(balance, each, *found[:, start : start + len(each)])
        for each, start in zip(suspects, starts, strict=False)
    ]


def _blocks(balance: Balance, suspects: Sequence[pd.DataFrame], starts: Array) -> Iterator[_Block]:
    network, window = balance.network, balance.area_map.window_months
    areas = [each["area"].to_numpy() for each in suspects]
    sizes = np.zeros(len(network.ids), int)
    for area in areas:
        sizes += np.bincount(area[area != NOWHERE], minlength=len(sizes))
    block_of = np.append(np.cumsum(sizes) // _BLOCK_CUSTOMERS, NOWHERE).astype(np.int32)
    blocks = [block_of[area] for area in areas]

    losing = balance.areas[balance.areas["finding"].isin(LOSSES)]
    onset = (network.months.stop - losing["since"]).reindex(range(len(sizes))).fillna(0).to_numpy()
    month_lengths = (network.month_days * balance.area_map.season)[-window:]
    for number in np.unique(block_of[:-1][sizes > 0]):
        picked = [np.flatnonzero(block == number) for block in blocks]
        parts = zip(suspects, picked, starts, strict=False)
        rows = pd.concat(each.iloc[at].set_axis(start + at) for each, at, start in parts)
        rows = rows.sort_values(["area", "customer_id"])
        rows["area"], assets = pd.factorize(rows["area"].to_numpy())
        yield _Block(rows, balance.unexplained[assets, :], onset[assets], month_lengths)


def _attribute_block(block: _Block) -> tuple[Array, Array]:
    """The suspects' positions, and `attribute`'s three figures for each."""
    suspects = block.suspects
    firsts = np.flatnonzero(~continues(suspects["area"].to_numpy()))
    sizes = np.diff(firsts, append=len(suspects))
    use = suspects[columns.lags(_RELATIVE_USE, len(block.month_lengths))].to_numpy(float)
    values = {name: suspects[name].to_numpy(float) for name in _GRID_COLUMNS}
    values["prior"] = values["prior"].clip(1e-6, 0.99)
    usual_kwh = suspects[["kwh_per_day"]].to_numpy(float) * block.month_lengths
    values |= {"usual_kwh": usual_kwh, "use": use}
    found = np.zeros((3, len(suspects)))
    for areas in _batches(sizes):
        seats = np.arange(sizes[areas].max())
        is_taken = seats < sizes[areas, None]
        rows = firsts[areas, None] + seats * is_taken
        seated = {name: each[rows] for name, each in values.items()}
        # An empty seat repeats the area's first customer, with no use and next to no prior.
        seated["usual_kwh"][~is_taken], seated["prior"][~is_taken] = 0, 1e-6
        grid = SuspectGrid(**seated)
        result = attribute(block.unexplained[areas], block.onset_months_ago[areas], grid)
        found[:, rows[is_taken]] = result[:, is_taken]
    return suspects.index.to_numpy(), found


def _batches(sizes: Array) -> list[Array]:
    """Areas of about one size, so that little is padding, and few enough for the cache."""
    order = np.argsort(sizes, kind="stable")
    size_class = np.log2(sizes[order]) // 0.5
    load = np.cumsum(sizes[order]) // _BATCH_CUSTOMERS
    return np.split(order, np.flatnonzero(np.diff(size_class) + np.diff(load)) + 1)


def _shares(
    balance: Balance, suspects: pd.DataFrame, chance: Array, kwh: Array, is_by_fall: Array
) -> pd.DataFrame:
    prior = suspects["prior"].to_numpy()
    chance = np.where(np.isnan(chance), prior, chance + _BEYOND_THE_BALANCE * (prior - chance))
    area = balance.areas[["asset_id", "own_unexplained_kwh"]]
    area = area.reindex(suspects["area"]).set_axis(suspects.index)
    is_telling = (chance > _TELLING_LIFT * prior) & (area["own_unexplained_kwh"] > 0)
    evidence = np.select([~is_telling, is_by_fall == 1, chance > 0.5], [-1, 0, 1], 2)
    fell_in = balance.network.months.stop - suspects["fall_months_ago"].to_numpy(int)
    return pd.DataFrame(
        {
            "customer_id": suspects["customer_id"],
            "area": area["asset_id"],
            "prior": prior,
            "chance": chance,
            "accountable_kwh": (kwh * 12 / balance.area_map.window_months).round(),
            "area_kwh": area["own_unexplained_kwh"].astype(np.float32),
            "evidence": pd.Categorical.from_codes(evidence, _EVIDENCE),
            "since": np.where(evidence == 0, fell_in, np.nan).astype(np.float32),
        }
    )
