"""Clean visits that another crew repeats.

They are those of a crew that finds clearly less than was promised, and those after which theft is
still likely.
"""

import numpy as np
import pandas as pd
from scipy.stats import betabinom

from metersift.common.arrays import Array, days_of, month_of, ratio, texts
from metersift.fieldwork.visits import crew_key

RECHECK = "recheck"
# A crew is judged on its latest queue, and on its latest few together.
SPANS = (1, 3, 6)
_RECHECKS_A_CREW = 5
# How far honest districts differ in what they yield of their promise, as a standard deviation.
_DISTRICT_SPREAD = 0.18
# Shared among the months and the crews.
_FALSE_ALARMS_A_YEAR = 0.05
# A clean visit spares a customer unless the chance of theft, allowing for it, is still this high.
_SECOND_LOOK_CHANCE = 0.3


def doubted_crews(visits: pd.DataFrame, month: int) -> pd.DataFrame:
    """By crew, the frauds `found` and `promised`, for those whose shortfall is beyond chance.

    `visits` come from `visits_made`, and those of the queues before `month` count.
    """
    judged = _judged(visits, month)
    found, promised = (
        values.groupby([judged["queue"], judged["crew"]]).sum().unstack(fill_value=0)
        for values in (judged["outcome"] == "fraud", judged["probability"])
    )
    spans = doubted_spans(found.to_numpy(float), promised.to_numpy(float))
    sums = {
        crew: (found[crew].tail(span).sum(), promised[crew].tail(span).sum())
        for crew, span in zip(found, spans, strict=True)
        if span
    }
    return pd.DataFrame.from_dict(sums, orient="index", columns=["found", "promised"])


def doubted_spans(found: Array, promised: Array) -> Array:
    """For each crew, over how many of the latest queues it falls most clearly short, or else 0.

    The arrays are queues by crews, oldest first. The test is of a crew's share of all that was
    found, so promises that are too high for every crew raise no alarm.
    """
    due = promised * np.nan_to_num(ratio(found.sum(axis=1), promised.sum(axis=1)))[:, None]
    chances = []
    for span in SPANS:
        own, owed = found[-span:].sum(axis=0), due[-span:].sum(axis=0)
        # The true share lies round the one that is due, as widely as districts differ.
        weight = _DISTRICT_SPREAD**-2
        others = weight * ratio(owed.sum() - owed, owed)
        chances.append(np.nan_to_num(betabinom.cdf(own, own.sum(), weight, others), nan=1))
    is_clear = np.min(chances, axis=0) * 12 * found.shape[1] < _FALSE_ALARMS_A_YEAR
    return np.where(is_clear, np.take(SPANS, np.argmin(chances, axis=0)), 0)


def _judged(visits: pd.DataFrame, month: int) -> pd.DataFrame:
    """The visits for which a recent queue made a promise."""
    visits = visits.dropna(subset=["crew", "probability", "queue"])
    is_recent = visits["queue"].between(month - max(SPANS), month - 1)
    return visits[is_recent & visits["is_reached"] & (visits["source"] != RECHECK)]


def rechecks(visits: pd.DataFrame, orders: pd.DataFrame, month: int) -> pd.DataFrame:
    """The doubted crews' likeliest clean visits, which nobody has been sent to repeat.

    Each has its `customer_id`, its `crew`, and in `not_for_crew` that crew's number on the routes.
    """
    doubted = doubted_crews(visits, month).index
    # The month's own queue is left out, so that planning it again picks the same few.
    earlier = visits[visits["is_reached"] & ~(visits["queue"] >= month).fillna(False)]
    latest = _judged(earlier.drop_duplicates("customer_id", keep="last"), month)
    is_sent = (orders["source"] == RECHECK) & (orders["month"] < month)
    sent = orders.loc[is_sent & (orders["state"] != "cancelled"), "customer_id"]
    clean = latest[(latest["outcome"] == "clean") & ~latest["customer_id"].isin(sent)]
    clean = clean[clean["crew"].isin(doubted)].dropna(subset="customer_id")
    clean = clean.sort_values(["probability", "customer_id"], ascending=[False, True])
    picked = clean.groupby("crew").head(_RECHECKS_A_CREW)
    # A crew that goes by a name is known by the route that it was given.
    number = _crew_number(picked).fillna(pd.to_numeric(picked["planned_crew"], errors="coerce"))
    return picked[["customer_id", "crew"]].assign(not_for_crew=number)


def _crew_number(visits: pd.DataFrame) -> pd.Series:
    return pd.to_numeric(texts(visits, "crew").map(crew_key, na_action="ignore"), errors="coerce")


def rechecks_among(lists: pd.DataFrame) -> pd.DataFrame:
    """The `rechecks` that a queue recorded with its other lists, by customer id."""
    return lists[lists["list"] == RECHECK].set_index("customer_id")


def lone_clean_visits(inspections: pd.DataFrame, month: int, rest_months: int) -> pd.DataFrame:
    """By customer id, the visits that may have a second look, with their `not_for_crew`.

    Each is its customer's latest, did not itself cut an earlier visit's rest short, and has been
    followed by a whole month's bills.
    """
    reached = inspections[~inspections["outcome"].isin(["pending", "no_access"])]
    reached = reached.assign(age=month - month_of(days_of(reached["inspected_on"])))
    months_before_latest = reached["age"] - reached.groupby("customer_id")["age"].transform("min")
    lone = reached[months_before_latest <= rest_months].drop_duplicates("customer_id", keep=False)
    lone = lone[(lone["outcome"] == "clean") & lone["age"].between(1, rest_months - 1)]
    lone = lone.assign(crew=texts(lone, "crew"), not_for_crew=_crew_number(lone))
    return lone.set_index("customer_id")


def with_second_looks(rows: pd.DataFrame) -> pd.DataFrame:
    """Scored rows, in which those who `may_be_rechecked` and are still likely can be queued."""
    is_likely = rows["may_be_rechecked"] & (rows["score"] >= _SECOND_LOOK_CHANCE)
    return rows.assign(
        is_second_look=is_likely,
        excluded_because=rows["excluded_because"].mask(is_likely),
        # They come last in the random draw, which is of those whom no crew has seen lately.
        ticket=rows["ticket"].mask(is_likely, np.iinfo(np.uint64).max),
    )
