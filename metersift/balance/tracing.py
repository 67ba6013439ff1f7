"""What lies behind each area's loss, by bills and visits alone, so that no model can change it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from metersift.balance.areas import LOSSES, Balance
from metersift.balance.seating import STILL_LOW, weighed
from metersift.balance.sharing import described, suspects_from_bills, within
from metersift.common.arrays import Array, ratio
from metersift.common.parallel import Mapper, in_turn

# A customer whose use after a visit is this many times their use before any fall was always low.
_CLEAR_RISE = 1.5
# The month after a visit shows only part of such a rise, and so is multiplied by this.
_SPANNING_BILL = 1.3
# A visit explains the end of a loss whose last month is from one before it to two after.
_MONTHS_TO_THE_END = (-1, 2)
# The bills take this many months to show what a visit changed.
_SETTLING_MONTHS = 2
# Shares of a loss that those who were caught took. Until the bills settle, a part may be the whole.
_MOSTLY_CAUGHT, _PARTLY_CAUGHT = 0.65, 0.2
# The chance that it is mostly on no account: enough for a patrol, and little enough to rule out.
_LIKELY, _LIKELY_ONCE_SWEPT, _UNLIKELY = 0.85, 0.5, 0.1
# A sweep has been made once this share of an area's customers were visited.
_SWEPT_SHARE = 0.8


def traced(
    balance: Balance, customers: Sequence[tuple[pd.DataFrame, Array]], run: Mapper = in_turn
) -> Balance:
    """The balance with its areas ranked and given a `cause`, and what visits found taken out.

    `customers` are those of `BilledTotals`.
    """
    areas, caught = balance.areas, balance.caught
    wanted = areas.index[areas["beyond_doubt_kwh"] > 0].union(caught["area"].unique())
    suspects = [_suspects(balance, *part, wanted, caught) for part in customers]
    found = weighed(balance, suspects, run)

    lost = balance.unexplained
    expected_kwh = lost.total(found.caught_kwh)
    caught_kwh = np.minimum(expected_kwh, lost.total(lost.kwh).clip(0))
    by_month = found.caught_kwh * np.nan_to_num(ratio(caught_kwh, expected_kwh))[:, None]
    taken = pd.concat(
        rows.assign(kwh=chance * kwh).query("is_caught").set_index("customer_id")
        for rows, (chance, kwh, _) in zip(suspects, found.suspects, strict=True)
    )
    taken_kwh = within(taken["kwh"], taken["area"], caught_kwh, taken.groupby("area")["kwh"].sum())
    visits = balance.visits.assign(kwh=caught["customer_id"].map(taken_kwh))

    finds = visits.query("outcome != 'clean'")
    areas = areas.assign(caught_kwh=np.nan_to_num(caught_kwh[areas.index]).round())
    areas = areas.assign(ended_by_visit_on=_visit_that_ended(areas, finds))
    areas = _with_causes(balance, areas, found.no_account_chance[areas.index], finds)
    return replace(
        balance,
        areas=_ranked(areas),
        unexplained=replace(lost, kwh=lost.kwh - by_month),
        visits=visits,
    )


def _suspects(
    balance: Balance, customers: pd.DataFrame, mean_kw: Array, areas: pd.Index, caught: pd.DataFrame
) -> pd.DataFrame:
    """One partition's customers in these areas. Those who were caught have a second row."""
    rows = suspects_from_bills(balance.area_map, customers, mean_kw, areas)
    month = rows["customer_id"].map(caught.set_index("customer_id")["month"]).dropna()
    earlier = _until_caught(balance, 24 * mean_kw[month.index].astype(float), month.to_numpy())
    earlier = rows.loc[month.index, ["customer_id", "area"]].join(earlier.set_axis(month.index))
    both = [rows.assign(is_caught=False), earlier.assign(is_caught=True, prior=1)]
    return pd.concat(both, ignore_index=True)


def _until_caught(balance: Balance, kwh_per_day: Array, month: Array) -> pd.DataFrame:
    """Their bills before the visit's month. A clear rise after it shows a fall older than those.

    The bill that spans a visit mixes before with after. `STILL_LOW` says how much of the visit's
    month, and of the next, the bills still show as before.
    """
    since, season = np.array(balance.network.months) - month[:, None], balance.area_map.season
    rows = described(balance.area_map, np.where(since < 0, kwh_per_day, np.nan)).astype(float)
    during, following, later = (
        pd.DataFrame(kwh_per_day / season).where(months).mean(axis=1)
        for months in (since == 0, since == 1, since > 1)
    )
    usual, after = rows["kwh_per_day"], later.fillna(_SPANNING_BILL * following)
    low = usual * rows["after_fall"]
    rise = (after - low).where(after > _CLEAR_RISE * low)
    rows[STILL_LOW[0]] = ((after - during) / rise).clip(0, 1).fillna(1)
    rows[STILL_LOW[1]] = ((after - following) / rise).clip(0, 1).fillna(1.0 * following.isna())

    level = usual.where(usual > 0, 1)
    old_fall = rows.assign(
        kwh_per_day=level,
        fall_months_ago=len(season),
        before_fall=after / level,
        after_fall=usual / level,
        fall_odds=1,
    )
    return rows.mask(after > _CLEAR_RISE * usual * rows["before_fall"].clip(1), old_fall, axis=0)


def _visit_that_ended(areas: pd.DataFrame, finds: pd.DataFrame) -> pd.Series:
    """By area, the day of the largest find, or of a patrol's, about when its loss ended."""
    months_to_the_end = finds["area"].map(areas["until"]) - finds["month"]
    timely = finds[months_to_the_end.between(*_MONTHS_TO_THE_END)].sort_values("kwh", kind="stable")
    return timely.groupby("area")["inspected_on"].last()


def _with_causes(
    balance: Balance, areas: pd.DataFrame, no_account_chance: Array, finds: pd.DataFrame
) -> pd.DataFrame:
    """For each loss that goes on, its `cause` and the cheapest `next_step`."""
    visited = balance.visits.groupby("area")["customer_id"].nunique()
    unvisited = (areas["customers"] - visited.reindex(areas.index, fill_value=0)).clip(lower=0)
    least, most = no_account_chance.T
    caught_share = ratio(areas["caught_kwh"], areas["own_unexplained_kwh"])
    lately = finds[finds["month"] >= balance.network.months.stop - _SETTLING_MONTHS]
    is_settling = areas.index.isin(lately["area"])
    is_just_cleared = areas.index.isin(lately.query("customer_id.isna()")["area"])
    last_patrol = balance.visits.query("customer_id.isna()").groupby("area")["outcome"].last()
    is_patrolled_in_vain = last_patrol.reindex(areas.index) == "clean"
    is_swept = unvisited <= (1 - _SWEPT_SHARE) * areas["customers"]
    is_on_no_account = least > np.where(is_swept, _LIKELY_ONCE_SWEPT, _LIKELY)
    steps = [
        (caught_share > _MOSTLY_CAUGHT, "caught", "await_bills"),
        (is_just_cleared | (is_swept & is_settling), "cannot_tell", "await_bills"),
        (is_on_no_account & ~is_patrolled_in_vain, "no_account", "patrol"),
        (is_settling & (caught_share > _PARTLY_CAUGHT), "cannot_tell", "await_bills"),
        (most < _UNLIKELY, "customers", "visit"),
        (areas["kind"] != "transformer", "cannot_tell", "add_meters"),
        (~is_swept, "cannot_tell", "sweep"),
    ]
    applies, causes, names = zip(*steps, strict=True)
    verdicts = {
        "cause": np.select(applies, causes, "cannot_tell"),
        "next_step": np.select(applies, names, "check_records"),
    }
    running = pd.DataFrame(verdicts, areas.index)[areas["finding"].isin(LOSSES)]
    return areas.join(running).assign(unvisited_customers=unvisited)


def _ranked(areas: pd.DataFrame) -> pd.DataFrame:
    """By the loss that is still to be found, then by what was lost, then by nearness to certainty.

    All are by the month, so that a missed read does not lower a rank. The last counts what was put
    down to misfiled customers, since that is a loss if the records are right.
    """
    lost = areas["beyond_doubt_kwh_per_month"]
    caught_share = np.nan_to_num(ratio(areas["caught_kwh"], areas["own_unexplained_kwh"]))
    as_filed_kwh = areas["own_unexplained_kwh"] + areas["misfiled_kwh"].clip(lower=0)
    keys = {
        "left": lost * (1 - caught_share) * areas["until"].isna(),
        "lost": lost,
        "certainty": ratio(as_filed_kwh, areas["uncertainty_kwh"]),
    }
    order = pd.DataFrame(keys).sort_values(list(keys), ascending=False, kind="stable").index
    return areas.loc[order].assign(rank=np.arange(1, len(areas) + 1))
