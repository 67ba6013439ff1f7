"""Which entry of which queue sent each visit."""

import pandas as pd

from metersift.common.arrays import days_of, month_of
from metersift.tables import LABELLED_OUTCOMES

# A visit that comes later than this was not sent by the queue.
_QUEUE_LAPSES_MONTHS = 12


def traced_to_entries(inspections: pd.DataFrame, entries: pd.DataFrame) -> pd.DataFrame:
    """The visits made, each beside the entry that sent it; `queue` is missing where none did.

    `entries` has each queue's month in `queue`. A visit belongs to the last queue before it. An
    entry is answered by the first visit that reaches the meter, and sends none after that.
    `is_answer` marks that visit or, until there is one, the first attempt.
    """
    visits = inspections[inspections["outcome"] != "pending"]
    visits = visits.sort_values("inspected_on", kind="stable", ignore_index=True)
    visits["month"] = month_of(days_of(visits["inspected_on"]))
    visits["is_reached"] = visits["outcome"].isin(LABELLED_OUTCOMES)

    sent = entries[entries["selected_as"] != "desk_review"]
    pairs = visits[["customer_id", "month", "is_reached"]].reset_index(names="visit")
    pairs = pairs.merge(sent, on="customer_id")
    pairs = pairs[(pairs["month"] - pairs["queue"]).between(1, _QUEUE_LAPSES_MONTHS)]
    # In one month, a campaign's visit comes before the monthly queue's reserve.
    pairs["is_planned"] = pairs["selected_as"] != "reserve"
    pairs = pairs.sort_values(["visit", "queue", "is_planned"])
    pairs = pairs.drop_duplicates("visit", keep="last").set_index("visit")

    entry = ["queue", "customer_id"]
    reached_before = pairs.groupby(entry)["is_reached"].cumsum() - pairs["is_reached"]
    pairs = pairs[reached_before == 0]
    answers = pairs.sort_values("is_reached", ascending=False, kind="stable").drop_duplicates(entry)
    visits["is_answer"] = visits.index.isin(answers.index)
    return visits.join(pairs[sent.columns.drop("customer_id")])
