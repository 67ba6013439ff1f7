"""Suspects from any partitions, laid out by area so that many areas are weighed at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.balance.areas import Balance
from metersift.balance.causes import AreaFacts, SuspectGrid, attribute
from metersift.balance.network import NOWHERE
from metersift.balance.unexplained import Unexplained
from metersift.common.arrays import Array, continues, flags
from metersift.common.parallel import Mapper
from metersift.features import columns

RELATIVE_USE = "relative_use_"
STILL_LOW = ["low_in_visit_month", "low_in_next_month"]
_BLOCK_CUSTOMERS = 100_000
_BATCH_CUSTOMERS = 1500
_GRID_COLUMNS = (
    *("prior", "fall_months_ago", "before_fall", "after_fall"),
    *("fall_odds", "failed_meter_odds", "clean_months_ago", "is_caught"),
)


@dataclass(frozen=True)
class Weighed:
    """An `Attribution` for all areas.

    `suspects` has its three figures for each frame of suspects, NaN outside every metered area.
    The others have a row for each asset.
    """

    suspects: list[Array]
    caught_kwh: Array
    no_account_chance: Array


@dataclass(frozen=True)
class _Block:
    """Some whole areas. `suspects` is sorted by area, which is a row of the other arrays."""

    assets: Array
    suspects: pd.DataFrame
    unexplained: Unexplained
    facts: AreaFacts
    month_lengths: Array


def weighed(balance: Balance, suspects: Sequence[pd.DataFrame], run: Mapper) -> Weighed:
    """The frames of `suspects_of`, weighed against `balance.unexplained`.

    A row that `is_caught` stands for a customer's months up to the visit that found them out.
    """
    starts = np.cumsum([0, *map(len, suspects)])
    found = np.full((3, starts[-1]), np.nan, np.float32)
    caught_kwh = np.zeros(balance.unexplained.kwh.shape)
    no_account_chance = np.full((len(caught_kwh), 2), np.nan)
    blocks = _blocks(balance, suspects, starts)
    for rows, assets, values in run("share out losses", _weigh_block, blocks):
        found[:, rows], caught_kwh[assets], no_account_chance[assets] = values
    return Weighed(np.split(found, starts[1:-1], axis=1), caught_kwh, no_account_chance)


def _blocks(balance: Balance, suspects: Sequence[pd.DataFrame], starts: Array) -> Iterator[_Block]:
    network, window = balance.network, balance.area_map.window_months
    areas = [each["area"].to_numpy() for each in suspects]
    sizes = np.zeros(len(network.ids), int)
    for area in areas:
        sizes += np.bincount(area[area != NOWHERE], minlength=len(sizes))
    block_of = np.append(np.cumsum(sizes) // _BLOCK_CUSTOMERS, NOWHERE).astype(np.int32)
    blocks = [block_of[area] for area in areas]

    facts, visits = _facts(balance), _months_since_visits(balance)
    month_lengths = (network.month_days * balance.area_map.season)[-window:]
    for number in np.unique(block_of[:-1][sizes > 0]):
        picked = [np.flatnonzero(block == number) for block in blocks]
        parts = zip(suspects, picked, starts, strict=False)
        rows = pd.concat(each.iloc[at].set_axis(start + at) for each, at, start in parts)
        rows = rows.assign(is_caught=flags(rows, "is_caught")).join(visits, on="customer_id")
        rows = rows.sort_values(["area", "customer_id", "is_caught"])
        rows["area"], assets = pd.factorize(rows["area"].to_numpy())
        yield _Block(assets, rows, balance.unexplained[assets, :], facts[assets], month_lengths)


def _facts(balance: Balance) -> AreaFacts:
    assets, now = np.arange(len(balance.network.ids)), balance.network.months.stop
    losing = balance.areas.query("beyond_doubt_kwh > 0").reindex(assets)
    in_vain = balance.visits.query("customer_id.isna() and outcome == 'clean'")
    return AreaFacts(
        began_months_ago=(now - losing["since"].mask(losing["is_faulty"] == 1)).to_numpy(),
        ended_months_ago=(now - losing["until"]).to_numpy(),
        is_patrolled=np.isin(assets, in_vain["area"]),
    )


def _months_since_visits(balance: Balance) -> pd.DataFrame:
    """By customer id: since the last visit that found something, and the last that did not."""
    visits = balance.visits.set_index("customer_id")
    ago, is_clean = balance.network.months.stop - visits["month"], visits["outcome"] == "clean"
    kinds = {"found_months_ago": ago.mask(is_clean), "clean_months_ago": ago.where(is_clean)}
    return pd.DataFrame(kinds).groupby("customer_id").min()


def _weigh_block(block: _Block) -> tuple[Array, Array, tuple[Array, Array, Array]]:
    """The suspects' positions, the areas' numbers, and the figures of `Weighed` for them."""
    suspects, months = block.suspects, len(block.month_lengths)
    firsts = np.flatnonzero(~continues(suspects["area"].to_numpy()))
    sizes = np.diff(firsts, append=len(suspects))
    values = {name: suspects[name].to_numpy(float) for name in _GRID_COLUMNS}
    values["prior"] = values["prior"].clip(1e-6, 0.99)
    values["use"] = suspects[columns.lags(RELATIVE_USE, months)].to_numpy(float)
    usual_kwh = suspects[["kwh_per_day"]].to_numpy(float) * block.month_lengths
    values["usual_kwh"] = usual_kwh * _months_stood_for(suspects, months)

    found = np.zeros((3, len(suspects)))
    caught_kwh, no_account_chance = np.zeros((len(sizes), months)), np.zeros((len(sizes), 2))
    for areas in _batches(sizes):
        seats = np.arange(sizes[areas].max())
        is_taken = seats < sizes[areas, None]
        rows = firsts[areas, None] + seats * is_taken
        seated = {name: each[rows] for name, each in values.items()}
        # An empty seat repeats the area's first customer, with no use and next to no prior.
        seated["usual_kwh"][~is_taken], seated["prior"][~is_taken] = 0, 1e-6
        result = attribute(block.unexplained[areas], block.facts[areas], SuspectGrid(**seated))
        found[:, rows[is_taken]] = result.suspects[:, is_taken]
        caught_kwh[areas], no_account_chance[areas] = result.caught_kwh, result.no_account_chance
    return suspects.index.to_numpy(), block.assets, (found, caught_kwh, no_account_chance)


def _months_stood_for(suspects: pd.DataFrame, months: int) -> Array:
    """How much of each month a row stands for: before the customer was caught, or since."""
    since = suspects[["found_months_ago"]].fillna(np.inf).to_numpy() - np.arange(months, 0, -1)
    during, following = suspects.reindex(columns=STILL_LOW).to_numpy(float).T[..., None]
    before = np.select([since < 0, since == 0, since == 1], [1, during, following], 0)
    return np.where(suspects[["is_caught"]], before, since > 1)


def _batches(sizes: Array) -> list[Array]:
    """Areas of about one size, so that little is padding, and few enough for the cache."""
    order = np.argsort(sizes, kind="stable")
    size_class = np.log2(sizes[order]) // 0.5
    load = np.cumsum(sizes[order]) // _BATCH_CUSTOMERS
    return np.split(order, np.flatnonzero(np.diff(size_class) + np.diff(load)) + 1)
