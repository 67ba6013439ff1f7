"""Rows that share a meter and a read date: duplicates, cancellations, reissues and parts."""

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, continues, following, run_numbers

_SAME_BILL = ["slot", "start", "kwh", "register_start", "register_end"]
_TIE_BREAKERS = ["is_estimated", "status", "remark", "payment_rating", "multiplier"]


def one_row_a_read(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Array]]:
    """Leave at most one row in each slot (a meter and a date), whatever order they came in.

    `rows` are sorted by slot. Also returns the lines set aside, by finding code.
    """
    repeats = continues(rows["slot"].to_numpy())
    shared = repeats | following(repeats) | rows["is_cancelled"].to_numpy()
    if not shared.any():
        return rows, {}
    competing = _without_plainly_superseded(rows[shared])
    is_undecided = competing["slot"].duplicated(keep=False) | competing["is_cancelled"]
    decided = [rows[~shared], competing[~is_undecided]]
    # Of duplicates, the first is kept, and that must be the newest.
    competing = competing[is_undecided].sort_values("version", ascending=False)
    competing = competing.sort_values(_SAME_BILL + _TIE_BREAKERS)

    set_aside = {}
    for code, rule in _RULES:
        loses = rule(competing)
        set_aside[code] = competing.loc[loses, "line"].to_numpy()
        competing = competing[~loses]
    return pd.concat([*decided, _summed(competing)]).sort_values("slot"), set_aside


def _without_plainly_superseded(rows: pd.DataFrame) -> pd.DataFrame:
    """The bulk of a re-export: slots with no credit in them, where the newest version wins."""
    slot = run_numbers(rows["slot"].to_numpy())
    firsts = np.flatnonzero(~continues(slot))
    version = rows["version"].to_numpy()
    has_credit = np.logical_or.reduceat(_takes_back(rows).to_numpy(), firsts)[slot]
    is_newest = version == np.maximum.reduceat(version, firsts)[slot]
    return rows[has_credit | is_newest]


def _takes_back(rows: pd.DataFrame) -> pd.Series:
    """A credit, or a bill that is sent again marked as cancelled."""
    return (rows["kwh"] < 0) | rows["is_cancelled"]


def _in_slot(rows: pd.DataFrame, values: pd.Series, how: str) -> pd.Series:
    return values.groupby(rows["slot"]).transform(how)


def _cancelled_at_once(rows: pd.DataFrame) -> pd.Series:
    sign = np.sign(rows["kwh"].fillna(0))
    net = sign.groupby([rows["slot"], rows["version"], rows["kwh"].abs()]).transform("sum")
    return (sign != 0) & (sign != np.sign(net))


def _replaced_later(rows: pd.DataFrame) -> pd.Series:
    takes_back = _takes_back(rows)
    of_bills, of_credits = rows["version"].mask(takes_back), rows["version"].where(takes_back)
    is_outdated = rows["version"] < _in_slot(rows, of_bills, "max")
    amount = rows["kwh"].abs()
    if rows["is_cancelled"].any():
        # A cancelled read has no kWh to be matched by.
        amount = amount.fillna(rows["register_end"])
    same_amount = [rows["slot"], amount]
    last_billed = of_bills.groupby(same_amount).transform("max")
    last_credited = of_credits.groupby(same_amount).transform("max")
    return is_outdated | (last_credited > last_billed)


def _marked_as_cancelled(rows: pd.DataFrame) -> pd.Series:
    return rows["is_cancelled"]


def _estimate_beside_a_read(rows: pd.DataFrame) -> pd.Series:
    return rows["is_estimated"] & ~_in_slot(rows, rows["is_estimated"], "all")


def _duplicate(rows: pd.DataFrame) -> pd.Series:
    return rows.duplicated(_SAME_BILL) & ~rows["is_part"]


def _inside_a_longer_bill(rows: pd.DataFrame) -> pd.Series:
    start = rows["start"].mask(rows["start"] == NO_DAY)
    return start > _in_slot(rows, start, "min")


def _conflicting(rows: pd.DataFrame) -> pd.Series:
    """Rows that cannot add up: not declared parts, and with no stretch of the register each."""
    bills = rows[~rows["is_part"] & ~(rows["kwh"] < 0)]
    used = bills[bills["kwh"] != 0]
    clashing = [
        bills["slot"][bills["register_start"].isna() & bills["slot"].duplicated(keep=False)],
        used["slot"][used.duplicated(["slot", "register_start"])],
        used["slot"][used.duplicated(["slot", "register_end"])],
    ]
    return rows["slot"].isin(pd.concat(clashing))


_RULES = (
    ("cancelled_bill", _cancelled_at_once),
    ("superseded_bill", _replaced_later),
    ("void_bill", _marked_as_cancelled),
    ("replaced_estimate", _estimate_beside_a_read),
    ("exact_duplicate", _duplicate),
    ("contained_bill", _inside_a_longer_bill),
    ("conflicting_duplicate", _conflicting),
)


def _summed(rows: pd.DataFrame) -> pd.DataFrame:
    slots = rows.groupby("slot")
    is_split = slots["kwh"].transform("size") > 1
    from_registers = (rows["register_end"] - rows["register_start"]) * rows["multiplier"]
    energy = rows["kwh"].fillna(from_registers.where(from_registers >= 0))
    total = energy.groupby(rows["slot"]).transform("sum", skipna=False)
    return rows.assign(
        kwh=rows["kwh"].mask(is_split, total),
        register_start=rows["register_start"].mask(is_split),
        register_end=rows["register_end"].mask(is_split),
        is_split=is_split,
    ).drop_duplicates("slot", keep="last")
