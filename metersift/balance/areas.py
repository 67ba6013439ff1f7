"""The whole balance: every asset's account, and the metered areas ranked by their loss."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.balance import meters
from metersift.balance.accounts import Accounts, accounts_of
from metersift.balance.billed import BilledTotals
from metersift.balance.metering import Supply
from metersift.balance.misfiling import Moves, misfiled
from metersift.balance.network import NOWHERE, Network, Tree
from metersift.balance.unexplained import Unexplained
from metersift.balance.unplaced import with_unplaced
from metersift.common.arrays import Array, numbers, ratio, texts, warm_up
from metersift.settings.sections import BalanceSettings

LOSSES = ("loss", "new_loss")
FAULTS = meters.STATUSES[meters.DEAD :]
# An area "balances" only if a loss of this share of its load would have been seen.
_CLEARING_SHARE = 0.10


@dataclass(frozen=True)
class AreaMap:
    """The part of a balance that places customers in areas, small enough to send to each worker.

    `area_of` is, for each asset, the nearest one at or above it whose meter has sound months.
    `fed_by` is the right asset of each customer who was found misfiled, by customer id.
    `season` is the usual customer's use a day in each month, relative to the mean month.
    """

    network: Network
    area_of: Array
    fed_by: pd.Series
    season: Array
    window_months: int


@dataclass(frozen=True)
class Balance:
    """`areas` has a row for each metered asset, worst first, indexed by the asset's number.

    `unexplained` is each area's own, in the window's months. `status` holds positions in
    `meters.STATUSES`, and `is_outermost` marks the sound meters with no sound one above.
    """

    network: Network
    accounts: Accounts
    customers: Array
    status: Array
    is_outermost: Array
    unexplained: Unexplained
    moves: Moves
    areas: pd.DataFrame
    area_map: AreaMap
    unplaced_customers: int


def balanced(
    network: Network, billed: BilledTotals, supply: Supply, settings: BalanceSettings
) -> Balance:
    tree, assets = Tree(network), network.latest()
    accounts = accounts_of(network, tree, billed, supply, settings)
    customers = tree.total(billed["customers"] + billed["customers_never_billed"])
    customers, unplaced = customers[:, -1].astype(int), billed.unplaced()
    accounts = with_unplaced(accounts, unplaced, assets, customers, tree)
    window = slice(-settings.window_months, None)

    moves = misfiled(accounts, billed.largest(), assets, window)
    unexplained_kwh = accounts.unexplained_kwh + tree.total(moves.correction(network.shape))
    status = meters.statuses_of(accounts, unexplained_kwh, tree)
    is_sound = status == meters.MEASURED
    unexplained = Unexplained.of_areas(accounts, unexplained_kwh, tree, is_sound)
    recent = unexplained[:, window]

    areas = _sums(assets, accounts, recent, window).join(_own_losses(network, unexplained, window))
    areas = _with_findings(areas.assign(customers=customers), network, status[:, window], moves)
    area_of = tree.nearest_at_or_above(np.broadcast_to(recent.months[:, None] > 0, network.shape))
    fed_by = pd.Series(moves.fed_by, moves.customer_id)[pd.notna(moves.customer_id)]
    warm_up(fed_by.index)
    return Balance(
        network=network,
        accounts=accounts,
        customers=customers,
        status=status,
        is_outermost=is_sound & ~tree.has_above(is_sound),
        unexplained=recent,
        moves=moves,
        areas=_ranked(areas[status[:, 0] != meters.UNMETERED]),
        area_map=AreaMap(
            network, area_of[:, -1], fed_by, _season(network, accounts), settings.window_months
        ),
        unplaced_customers=int((unplaced.asset == NOWHERE).sum()),
    )


def _sums(
    assets: pd.DataFrame, accounts: Accounts, recent: Unexplained, window: slice
) -> pd.DataFrame:
    """Everything below each asset, over the window's sound months."""

    def total(matrix: Array) -> Array:
        return recent.total(matrix[:, window])

    possible_use = total(accounts.use_kwh + accounts.errors.doubtful_kwh)
    names = ("unexplained_kwh", "supplied_kwh", "billed_kwh", "loss_kwh", "technical_kwh")
    return pd.DataFrame(
        {
            "asset_id": assets["asset_id"],
            "kind": assets["kind"],
            **{name: total(getattr(accounts, name)) for name in names},
            "coverage": ratio(total(accounts.billed_kwh), possible_use),
            "months": recent.months,
            "parent_id": texts(assets, "parent_id"),
            "latitude": numbers(assets, "latitude"),
            "longitude": numbers(assets, "longitude"),
        }
    )


def _own_losses(network: Network, unexplained: Unexplained, window: slice) -> pd.DataFrame:
    """What each area loses beyond doubt: by its level, or by the step when the loss began."""
    recent = unexplained[:, window]
    onset, least_share = unexplained.onset()
    own_kwh, uncertainty = recent.total(recent.kwh), recent.uncertainty
    has_begun = np.arange(len(network.months)) >= onset[:, None]
    since_onset = recent.total((least_share[:, None] * unexplained.load * has_begun)[:, window])
    beyond_doubt = np.maximum(own_kwh - uncertainty, np.minimum(since_onset, own_kwh).clip(0))
    has_onset = (onset >= 0) & (beyond_doubt > 0)
    return pd.DataFrame(
        {
            "own_unexplained_kwh": own_kwh,
            "uncertainty_kwh": uncertainty,
            "beyond_doubt_kwh": beyond_doubt,
            "beyond_doubt_kwh_per_month": ratio(beyond_doubt, recent.months),
            "since": np.where(has_onset, network.months.start + onset, np.nan),
            "is_precise": uncertainty <= _CLEARING_SHARE * recent.total(recent.load),
        }
    )


def _with_findings(
    areas: pd.DataFrame, network: Network, status: Array, moves: Moves
) -> pd.DataFrame:
    """One word for each area. The first that applies is given."""
    latest, latest_since = _latest_status(status)
    is_faulty = latest >= meters.DEAD
    neighbour = _other_end(moves, len(areas))
    has_loss = areas["beyond_doubt_kwh"] > 0
    findings = [
        (is_faulty | (areas["months"] == 0), np.array(meters.STATUSES)[latest]),
        (has_loss & areas["since"].notna(), "new_loss"),
        (has_loss, "loss"),
        (neighbour != NOWHERE, "misfiled"),
        (areas["own_unexplained_kwh"] < -areas["uncertainty_kwh"], "overbilled"),
        (areas["is_precise"], "balanced"),
    ]
    conditions, names = zip(*findings, strict=True)
    first_month = network.months.stop - status.shape[1]
    return areas.drop(columns="is_precise").assign(
        finding=np.select(conditions, names, "uncertain"),
        since=areas["since"].mask(is_faulty, first_month + latest_since),
        neighbour_id=pd.Series(network.ids).reindex(neighbour).array,
    )


def _other_end(moves: Moves, assets: int) -> Array:
    """For each asset, the other asset of its largest move."""
    ends = np.array([moves.filed_under, moves.fed_by])
    largest_last = np.argsort(np.abs(moves.kwh).sum(axis=1), kind="stable")
    other = np.full(assets, NOWHERE)
    other[ends[:, largest_last].T.ravel()] = ends[::-1, largest_last].T.ravel()
    return other


def _latest_status(status: Array) -> tuple[Array, Array]:
    """Each meter's status when it was last read, and the column from which it has had it."""
    latest, since = status[:, 0].copy(), np.zeros(len(status), int)
    for column in range(1, status.shape[1]):
        has_changed = (status[:, column] != latest) & (status[:, column] != meters.NOT_READ)
        latest[has_changed], since[has_changed] = status[has_changed, column], column
    return latest, since


def _ranked(areas: pd.DataFrame) -> pd.DataFrame:
    """By the month, so that a missed read does not lower a rank. Then by nearness to certainty."""
    certainty = ratio(areas["own_unexplained_kwh"], areas["uncertainty_kwh"])
    keys = pd.DataFrame({"kwh": areas["beyond_doubt_kwh_per_month"], "certainty": certainty})
    order = keys.sort_values(["kwh", "certainty"], ascending=False, kind="stable").index
    return areas.loc[order].assign(rank=np.arange(1, len(areas) + 1))


def _season(network: Network, accounts: Accounts) -> Array:
    daily = accounts.use_kwh / network.month_days
    daily = pd.DataFrame(np.where((daily > 0) & ~accounts.has_too_few_bills, daily, np.nan))
    return daily.div(daily.mean(axis=1), axis=0).median().fillna(1).to_numpy()
