"""The whole balance: every asset's account, and what is found in each metered area."""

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

# The findings of a loss that goes on.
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

    def areas(self, ids: pd.Series, filed_under: Array | pd.Series) -> Array:
        """The metered area that feeds each of these customers, or `NOWHERE`."""
        fed_by = self.fed_by.reindex(ids).to_numpy(float)
        asset = np.where(np.isnan(fed_by), filed_under, fed_by).astype(int)
        return np.where(asset == NOWHERE, NOWHERE, self.area_of[asset]).astype(np.int32)


@dataclass(frozen=True)
class Balance:
    """The network's balance. `tracing.traced` ranks its areas, and says what visits have found.

    Attributes:
        customers: How many each asset feeds.
        status: Positions in `meters.STATUSES`.
        is_outermost: The sound meters with no sound one above.
        unexplained: Each area's own in the window's months, less what visits have found.
        areas: A row for each metered asset, indexed by its number.
        visits: Those of the window, oldest first, with their `area`. A patrol has no customer id.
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
    visits: pd.DataFrame
    unplaced_customers: int

    @property
    def caught(self) -> pd.DataFrame:
        """Of the visits, each customer's last that found a fraud or a fault."""
        finds = self.visits.query("outcome != 'clean' and customer_id.notna()")
        return finds.drop_duplicates("customer_id", keep="last")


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
    moved_kwh = moves.correction(network.shape)
    unexplained_kwh = accounts.unexplained_kwh + tree.total(moved_kwh)
    status = meters.statuses_of(accounts, unexplained_kwh, tree)
    is_sound = status == meters.MEASURED
    unexplained = Unexplained.of_areas(accounts, unexplained_kwh, tree, is_sound)
    recent = unexplained[:, window]

    areas = _sums(assets, accounts, recent, window).join(_own_losses(network, unexplained, window))
    areas = areas.assign(customers=customers, misfiled_kwh=recent.total(-moved_kwh[:, window]))
    areas = _with_findings(areas, network, status[:, window], moves)
    area_of = tree.nearest_at_or_above(np.broadcast_to(recent.months[:, None] > 0, network.shape))
    fed_by = pd.Series(moves.fed_by, moves.customer_id)[pd.notna(moves.customer_id)]
    warm_up(fed_by.index)
    season = _season(network, accounts)
    area_map = AreaMap(network, area_of[:, -1], fed_by, season, settings.window_months)
    return Balance(
        network=network,
        accounts=accounts,
        customers=customers,
        status=status,
        is_outermost=is_sound & ~tree.has_above(is_sound),
        unexplained=recent,
        moves=moves,
        areas=areas[status[:, 0] != meters.UNMETERED],
        area_map=area_map,
        visits=_by_area(pd.concat(billed.visits), area_map),
        unplaced_customers=int((unplaced.asset == NOWHERE).sum()),
    )


def _by_area(visits: pd.DataFrame, area_map: AreaMap) -> pd.DataFrame:
    visits = visits.assign(area=area_map.areas(visits["customer_id"], visits["asset"]))
    first_month = area_map.network.months.stop - area_map.window_months
    visits = visits[(visits["area"] != NOWHERE) & (visits["month"] >= first_month)]
    return visits.sort_values(["inspected_on", "customer_id"], ignore_index=True)


def _sums(
    assets: pd.DataFrame, accounts: Accounts, recent: Unexplained, window: slice
) -> pd.DataFrame:
    """Everything below each asset, over the window's sound months."""

    def total(matrix: Array) -> Array:
        return recent.total(matrix[:, window])

    possible_use = total(accounts.use_kwh + accounts.errors.doubtful_kwh)
    names = ["unexplained_kwh", "supplied_kwh", "billed_kwh", "back_billed_kwh"]
    names += ["loss_kwh", "technical_kwh"]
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
    recent, first_month = unexplained[:, window], network.months.start
    column, ending = np.arange(len(network.months)), unexplained.ending()
    onset, least_share = unexplained.before(ending).onset()
    own_kwh, uncertainty = recent.total(recent.kwh), recent.uncertainty
    is_running = (column >= onset[:, None]) & (column < ending[:, None])
    by_step = recent.total((least_share[:, None] * unexplained.load * is_running)[:, window])
    while_it_ran = unexplained.before(ending)[:, window]
    by_level = np.fmax(
        own_kwh - uncertainty, while_it_ran.total(recent.kwh) - while_it_ran.uncertainty
    )
    beyond_doubt = np.minimum(np.maximum(by_level, by_step), own_kwh).clip(0)
    has_loss, has_onset = beyond_doubt > 0, onset >= 0
    return pd.DataFrame(
        {
            "own_unexplained_kwh": own_kwh,
            "uncertainty_kwh": uncertainty,
            "beyond_doubt_kwh": beyond_doubt,
            "beyond_doubt_kwh_per_month": ratio(beyond_doubt, recent.months),
            "since": np.where(has_loss & has_onset, first_month + onset, np.nan),
            "at_least_since": np.where(
                has_loss & ~has_onset, first_month + _first_lossy(unexplained), np.nan
            ),
            "until": np.where(has_loss & (ending < len(column)), first_month + ending - 1, np.nan),
            "is_precise": uncertainty <= _CLEARING_SHARE * recent.total(recent.load),
        }
    )


def _first_lossy(unexplained: Unexplained) -> Array:
    """The first column of the stretch that loses most, beyond half of the usual month's loss."""
    usual = pd.DataFrame(unexplained.kwh).clip(lower=0).mean(axis=1).to_numpy()
    excess = np.nan_to_num(unexplained.kwh - usual[:, None] / 2)
    before = np.cumsum(excess, axis=1) - excess
    gain = np.maximum.accumulate(np.cumsum(excess, axis=1)[:, ::-1], axis=1)[:, ::-1] - before
    return np.where(unexplained.is_known, gain, -np.inf).argmax(axis=1)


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
        (areas["until"].notna(), "ended_loss"),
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
        is_faulty=is_faulty,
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


def _season(network: Network, accounts: Accounts) -> Array:
    daily = accounts.use_kwh / network.month_days
    daily = pd.DataFrame(np.where((daily > 0) & ~accounts.has_too_few_bills, daily, np.nan))
    return daily.div(daily.mean(axis=1), axis=0).median().fillna(1).to_numpy()
