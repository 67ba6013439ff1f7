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
    if not repeats.any():
        return rows, {}
    shared = repeats | following(repeats)
    rivals = _without_plainly_superseded(rows[shared])
    contested = rivals["slot"].duplicated(keep=False)
    settled = [rows[~shared], rivals[~contested]]
    rivals = rivals[contested].sort_values(_SAME_BILL + _TIE_BREAKERS)

    set_aside = {}
    for code, rule in _RULES:
        loses = rule(rivals)
        set_aside[code] = rivals.loc[loses, "line"].to_numpy()
        rivals = rivals[~loses]
    return pd.concat([*settled, _summed(rivals)]).sort_values("slot"), set_aside


def _without_plainly_superseded(rows: pd.DataFrame) -> pd.DataFrame:
    """The bulk of a re-export: slots with no credit in them, where the newest delivery wins."""
    slot = run_numbers(rows["slot"].to_numpy())
    firsts = np.flatnonzero(~continues(slot))
    delivery = rows["delivery"].to_numpy()
    has_credit = np.logical_or.reduceat(rows["kwh"].to_numpy() < 0, firsts)
    return rows[has_credit[slot] | (delivery == np.maximum.reduceat(delivery, firsts)[slot])]


def _in_slot(rows: pd.DataFrame, values: pd.Series, how: str) -> pd.Series:
    return values.groupby(rows["slot"]).transform(how)


def _cancelled_at_once(rows: pd.DataFrame) -> pd.Series:
    sign = np.sign(rows["kwh"].fillna(0))
    net = sign.groupby([rows["slot"], rows["delivery"], rows["kwh"].abs()]).transform("sum")
    return (sign != 0) & (sign != np.sign(net))


def _replaced_later(rows: pd.DataFrame) -> pd.Series:
    is_credit = rows["kwh"] < 0
    is_outdated = rows["delivery"] < _in_slot(rows, rows["delivery"].mask(is_credit), "max")
    same_amount = [rows["slot"], rows["kwh"].abs()]
    billed_in = rows["delivery"].mask(is_credit).groupby(same_amount).transform("max")
    credited_in = rows["delivery"].where(is_credit).groupby(same_amount).transform("max")
    return is_outdated | (credited_in > billed_in)


def _estimate_beside_a_read(rows: pd.DataFrame) -> pd.Series:
    return rows["is_estimated"] & ~_in_slot(rows, rows["is_estimated"], "all")


def _duplicate(rows: pd.DataFrame) -> pd.Series:
    return rows.duplicated(_SAME_BILL) & ~rows["is_part"]


def _inside_a_longer_bill(rows: pd.DataFrame) -> pd.Series:
    start = rows["start"].mask(rows["start"] == NO_DAY)
    return start > _in_slot(rows, start, "min")


def _conflicting(rows: pd.DataFrame) -> pd.Series:
    """Rows add up only if each has its own stretch of the register, or the source says so."""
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
