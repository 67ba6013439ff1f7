"""Crews that find clearly less than was promised, and their visits that another crew repeats."""

import pandas as pd
from scipy.stats import binom

from metersift.fieldwork.visits import crew_key

RECHECK = "recheck"
# A crew is judged on its latest queue, and on its latest few together.
SPANS = (1, 3, 6)
_RECHECKS_A_CREW = 5
# A crew's district may honestly yield as little as this, beside the others'.
_FAIR_SHORTFALL = 0.8
# Shared among the months and the crews.
_FALSE_ALARMS_A_YEAR = 0.05


def doubted_crews(visits: pd.DataFrame, month: int) -> pd.DataFrame:
    """By crew, the frauds `found` and `promised`, for those whose shortfall is beyond chance.

    `visits` come from `visits_made`, and those of the queues before `month` count. Each crew is
    set against the others, so promises that are too high for all of them raise no alarm.
    """
    judged = _judged(visits, month)
    judged = judged.assign(found=judged["outcome"] == "fraud", promised=judged["probability"])
    totals = judged.groupby("queue")[["found", "promised"]].transform("sum")
    judged["due"] = judged["promised"] * totals["found"] / totals["promised"]
    age = judged["queue"].rank(method="dense", ascending=False)
    spans = pd.concat([_shortfalls(judged[age <= span]) for span in SPANS]).sort_values("chance")
    worst = spans[~spans.index.duplicated()]
    is_clear = worst["chance"] * 12 * len(worst) < _FALSE_ALARMS_A_YEAR
    return worst.loc[is_clear, ["found", "promised"]]


def _judged(visits: pd.DataFrame, month: int) -> pd.DataFrame:
    """The visits for which a recent queue made a promise."""
    visits = visits.dropna(subset=["crew", "probability", "queue"])
    is_recent = visits["queue"].between(month - max(SPANS), month - 1)
    return visits[is_recent & visits["is_reached"] & (visits["source"] != RECHECK)]


def _shortfalls(judged: pd.DataFrame) -> pd.DataFrame:
    """Each crew's sums, and the `chance` that it gets so small a share of all the frauds found."""
    crews = judged.groupby("crew")[["found", "promised", "due"]].sum()
    least, others = _FAIR_SHORTFALL * crews["due"], crews["due"].sum() - crews["due"]
    share = (least / (least + others)).fillna(1).clip(0, 1).to_numpy(float)
    return crews.assign(chance=binom.cdf(crews["found"], crews["found"].sum(), share))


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
    number = pd.to_numeric(picked["crew"].map(crew_key), errors="coerce")
    number = number.fillna(pd.to_numeric(picked["planned_crew"], errors="coerce"))
    return picked[["customer_id", "crew"]].assign(not_for_crew=number)


def rechecks_among(lists: pd.DataFrame) -> pd.DataFrame:
    """The `rechecks` that a queue recorded with its other lists, by customer id."""
    return lists[lists["list"] == RECHECK].set_index("customer_id")
