"""Each area's unexplained energy, shared out among the customers who could account for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.balance.areas import LOSSES, Balance
from metersift.balance.causes import Suspects, attribute
from metersift.balance.claims import RELATIVE_USE
from metersift.balance.network import NOWHERE
from metersift.balance.residue import Residue
from metersift.common.arrays import Array, continues
from metersift.common.parallel import Mapper, in_turn
from metersift.features import columns

_BLOCK_CUSTOMERS = 100_000
_BATCH_CUSTOMERS = 3000
# The chance that an area's balance says nothing of a customer, as when they are fed from another.
_BEYOND_THE_BALANCE = 0.05
# The balance is given as a reason where it multiplies the chance by this much.
_TELLING_LIFT = 1.5
_AS_CLAIMED = (
    *("prior", "fall_months_ago", "before_fall", "after_fall"),
    *("fall_odds", "failed_meter_odds"),
)
EVIDENCE = ("matches_fall", "matches_use", "lossy_area")


@dataclass(frozen=True)
class _Block:
    """Some whole areas. `claims` is sorted by area, which is a row of the other arrays."""

    claims: pd.DataFrame
    residue: Residue
    onset_months_ago: Array
    month_lengths: Array


def share_out(
    balance: Balance, claims: Sequence[pd.DataFrame], run: Mapper = in_turn
) -> list[pd.DataFrame]:
    """A frame for each frame of claims, with its index. How they are split changes no figure.

    `chance` is the prior after the balance, and `accountable_kwh` what the customer took in a
    year if they steal. Outside every metered area, the chance is the prior and the rest is missing.
    """
    starts = np.cumsum([0, *map(len, claims)])
    found = np.full((3, starts[-1]), np.nan, np.float32)
    for rows, values in run("share out losses", _attribute_block, _blocks(balance, claims, starts)):
        found[:, rows] = values
    return [
        _shares(balance, each, *found[:, start : start + len(each)])
        for each, start in zip(claims, starts, strict=False)
    ]


def recoverable_kwh(shares: pd.DataFrame, from_bills_kwh: Array) -> Array:
    """Between the bills' estimate and the balance's, nearer the second as the chance grows."""
    trust = shares["chance"].to_numpy()
    accountable = shares["accountable_kwh"].to_numpy(float)
    blended = (1 - trust) * from_bills_kwh + trust * accountable
    return np.where(np.isnan(accountable), from_bills_kwh, blended)


def _blocks(balance: Balance, claims: Sequence[pd.DataFrame], starts: Array) -> Iterator[_Block]:
    network, window = balance.network, balance.catchment.window_months
    areas = [each["area"].to_numpy() for each in claims]
    sizes = np.zeros(len(network.ids), int)
    for area in areas:
        sizes += np.bincount(area[area != NOWHERE], minlength=len(sizes))
    block_of = np.append(np.cumsum(sizes) // _BLOCK_CUSTOMERS, NOWHERE).astype(np.int32)
    blocks = [block_of[area] for area in areas]

    losing = balance.areas[balance.areas["finding"].isin(LOSSES)]
    onset = (network.months.stop - losing["since"]).reindex(range(len(sizes))).fillna(0).to_numpy()
    month_lengths = (network.month_days * balance.catchment.season)[-window:]
    for number in np.unique(block_of[:-1][sizes > 0]):
        picked = [np.flatnonzero(block == number) for block in blocks]
        parts = zip(claims, picked, starts, strict=False)
        rows = pd.concat(each.iloc[at].set_axis(start + at) for each, at, start in parts)
        rows = rows.sort_values(["area", "customer_id"])
        rows["area"], assets = pd.factorize(rows["area"].to_numpy())
        yield _Block(rows, balance.residue[assets, :], onset[assets], month_lengths)


def _attribute_block(block: _Block) -> tuple[Array, Array]:
    """The claims' positions, and each one's chance, its kWh and whether a fall is the evidence."""
    claims = block.claims
    firsts = np.flatnonzero(~continues(claims["area"].to_numpy()))
    sizes = np.diff(firsts, append=len(claims))
    use = claims[columns.lags(RELATIVE_USE, len(block.month_lengths))].to_numpy(float)
    values = {name: claims[name].to_numpy(float) for name in _AS_CLAIMED}
    values["prior"] = values["prior"].clip(1e-6, 0.99)
    usual_kwh = claims[["kwh_per_day"]].to_numpy(float) * block.month_lengths
    values |= {"usual_kwh": usual_kwh, "use": use}
    found = np.zeros((3, len(claims)))
    for areas in _batches(sizes):
        seats = np.arange(sizes[areas].max())
        is_taken = seats < sizes[areas, None]
        rows = firsts[areas, None] + seats * is_taken
        seated = {name: each[rows] for name, each in values.items()}
        # An empty seat repeats the area's first customer, with no use and next to no prior.
        seated["usual_kwh"][~is_taken], seated["prior"][~is_taken] = 0, 1e-6
        result = attribute(block.residue[areas], block.onset_months_ago[areas], Suspects(**seated))
        found[:, rows[is_taken]] = [each[is_taken] for each in vars(result).values()]
    return claims.index.to_numpy(), found


def _batches(sizes: Array) -> list[Array]:
    """Areas of about one size, so that little is padding, and few enough for the cache."""
    order = np.argsort(sizes, kind="stable")
    size_class = np.log2(sizes[order]) // 0.5
    load = np.cumsum(sizes[order]) // _BATCH_CUSTOMERS
    return np.split(order, np.flatnonzero(np.diff(size_class) + np.diff(load)) + 1)


def _shares(
    balance: Balance, claims: pd.DataFrame, chance: Array, kwh: Array, is_by_fall: Array
) -> pd.DataFrame:
    prior = claims["prior"].to_numpy()
    chance = np.where(np.isnan(chance), prior, chance + _BEYOND_THE_BALANCE * (prior - chance))
    area = balance.areas[["asset_id", "own_unexplained_kwh", "finding", "since"]]
    area = area.reindex(claims["area"]).set_axis(claims.index)
    is_telling = (chance > _TELLING_LIFT * prior) & (area["own_unexplained_kwh"] > 0)
    evidence = np.select([~is_telling, is_by_fall == 1, chance > 0.5], [-1, 0, 1], 2)
    fell_in = balance.network.months.stop - claims["fall_months_ago"].to_numpy(int)
    return pd.DataFrame(
        {
            "customer_id": claims["customer_id"],
            "area": area["asset_id"],
            "prior": prior,
            "chance": chance,
            "accountable_kwh": (kwh * 12 / balance.catchment.window_months).round(),
            "area_kwh": area["own_unexplained_kwh"].astype(np.float32),
            "evidence": pd.Categorical.from_codes(evidence, EVIDENCE),
            "since": np.where(evidence == 0, fell_in, np.nan).astype(np.float32),
        }
    )
