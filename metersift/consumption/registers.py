"""Energy and period start from a meter's chain of reads.

Every rule looks backwards only, so a later read never changes an earlier bill.
"""

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, continues, previous, ratio

SHORTEST_CYCLE_DAYS = 28


def follow_chain(rows: pd.DataFrame) -> pd.DataFrame:
    """Fill `start` and `kwh` from the previous read, and flag what the register did.

    `rows` hold one read a slot, sorted. `kwh` stays NaN where the energy cannot be known.
    """
    follows = continues(rows["meter"].to_numpy())
    end, billed = rows["end"].to_numpy(), rows["kwh"].to_numpy()
    last_read = np.where(follows, previous(end), NO_DAY)
    stated_start = rows["start"].to_numpy()
    start = np.where(stated_start == NO_DAY, last_read, stated_start)

    has_only_kwh = rows["register_end"].isna().all() and not np.isnan(billed).any()
    if has_only_kwh:
        return rows.assign(
            start=start,
            **dict.fromkeys(("is_rollover", "is_backward", "is_bridge"), False),
            follows_gap=follows & (start > last_read + 1),
        )

    closing, stated_opening = rows["register_end"].to_numpy(), _stated_openings(rows, start)
    last_closing = np.where(follows, previous(closing), np.nan)
    opening = np.where(np.isnan(stated_opening), last_closing, stated_opening)
    from_register = np.isnan(billed)
    start = np.where(from_register & np.isnan(stated_opening), last_read, start)

    advance = closing - opening
    days = np.where(start == NO_DAY, np.nan, end - start)
    capacity = 10 ** np.floor(np.log10(np.maximum(opening, 1)) + 1)
    usual_advance = np.where(follows, previous(ratio(advance, days)), np.nan) * days
    wrapped = advance + capacity
    is_rollover = (advance < 0) & _is_plausible(wrapped, capacity, usual_advance)
    # Billing systems charge a full turn of the register for a read that slipped back a little.
    is_false_turn = (advance < 0) & (billed == wrapped) & (wrapped > capacity / 2)
    is_rollover |= (advance < 0) & (billed == wrapped) & ~is_false_turn
    is_backward = (advance < 0) & ~is_rollover

    multiplier = rows["multiplier"].to_numpy()
    metered = np.where(is_backward, np.nan, np.where(is_rollover, wrapped, advance)) * multiplier
    kwh = np.where(from_register | is_false_turn, metered, billed)

    # The read before this one was false, low or high, if the chain runs forward without it.
    skipping_one = closing - previous(opening, np.nan)
    is_bridge = (
        from_register
        & (opening == last_closing)
        & (skipping_one >= 0)
        & (is_backward | previous(advance < 0))
    )
    kwh = np.where(is_bridge, skipping_one * multiplier, kwh)
    start = np.where(is_bridge, previous(start), start)

    unbilled = stated_opening - last_closing
    follows_lost_bill = (stated_start == NO_DAY) & (unbilled > 0) & (advance >= 0)
    share_billed = np.nan_to_num(ratio(advance, advance + unbilled), nan=1)
    own_days = np.maximum(np.round((end - start) * share_billed), SHORTEST_CYCLE_DAYS)
    start = np.where(follows_lost_bill, np.maximum(start, end - own_days.astype(int)), start)

    return rows.assign(
        start=start,
        kwh=kwh,
        is_rollover=is_rollover,
        is_backward=is_backward | (unbilled < 0),
        is_bridge=is_bridge,
        follows_gap=follows & (start > last_read + 1),
    )


def _stated_openings(rows: pd.DataFrame, start: Array) -> Array:
    """Each opening read, or NaN for a 0 that stands for a missing one and not a new meter.

    It is missing if going on from the last read gives use nearer to the meter's last rate.
    """
    opening, closing = rows["register_start"].to_numpy(), rows["register_end"].to_numpy()
    is_doubtful = rows["may_lack_opening"].to_numpy() & continues(rows["meter"].to_numpy())
    if not is_doubtful.any():
        return opening
    end = rows["end"].to_numpy()
    days = np.where(start == NO_DAY, SHORTEST_CYCLE_DAYS, end - start)
    expected = previous(ratio(closing - opening, days)) * (end - previous(end))
    going_on = closing - previous(closing)
    is_nearer = np.abs(going_on - expected) < np.abs(closing - expected)
    return np.where(is_doubtful & (going_on >= 0) & is_nearer, np.nan, opening)


def _is_plausible(wrapped: Array, capacity: Array, usual_advance: Array) -> Array:
    """Whether a rollover implies use like the meter's own. A reset implies far more."""
    is_known = usual_advance >= 0
    ceiling = np.where(is_known, np.clip(5 * usual_advance / capacity, 0.01, 0.5), 0.1)
    return (wrapped <= ceiling * capacity) & (capacity >= 1000)


def chain_contradictions(rows: pd.DataFrame) -> tuple[int, Array]:
    """How many reads can be ordered by the register alone, and the lines dated against that order.

    A read that opens where another one closed must be dated after it.
    """
    moving = rows[rows["register_end"] > rows["register_start"]]
    earlier = moving[["meter", "register_end", "end"]].drop_duplicates(["meter", "register_end"])
    links = moving.merge(
        earlier.set_axis(["meter", "register_start", "earlier_end"], axis="columns"),
        on=["meter", "register_start"],
    )
    lone = rows[rows["register_start"].isna() & rows["register_end"].notna()]
    lone = lone.sort_values(["meter", "end"])
    follows = continues(lone["meter"].to_numpy())
    closing = lone["register_end"].to_numpy()
    # Rollovers, swaps and false zeros fall a long way; a misdated read falls a little.
    slips = follows & (closing < previous(closing)) & (closing > previous(closing) / 2)
    misdated = [links.loc[links["end"] < links["earlier_end"], "line"], lone.loc[slips, "line"]]
    return len(links) + int(follows.sum()), np.concatenate(misdated)
