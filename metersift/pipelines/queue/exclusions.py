"""The lists, from outside the stored tables, of customers whom a queue must spare or repeat.

Each row has a `customer_id` and one of these `list` names. All but the first come from the ledger.

| `do_not_visit`     | In the utility's own file                                              |
| `closed`           | In this very queue, and since visited, or cancelled by the office      |
| `last_queue`       | In the queue before this one                                           |
| `other_queue`      | Ordered by another queue, or the office, for the same time             |
| `other_last_queue` | Ordered by one of those for the month before                           |
| `sent`             | In any recent queue. Events up to `answers_until` have had their visit |
| `recheck`          | Found clean by a doubted `crew`, so to be visited by another           |
"""

from collections.abc import Iterator

import pandas as pd

from metersift.common.arrays import dates_of, first_day_of
from metersift.common.months import Month
from metersift.fieldwork.campaigns import Campaign
from metersift.fieldwork.orders import UNCALLED, VISITED
from metersift.fieldwork.rechecks import RECHECK, rechecks
from metersift.pipelines.job import Job
from metersift.settings.sources import Source, require_file
from metersift.sources.export import Export

COLUMNS = {
    "list": "str",
    "customer_id": "str",
    "answers_until": "datetime64[s]",
    "crew": "str",
    "not_for_crew": "float64",
}
_NOT_FOR_AN_EVENT = [*UNCALLED, "relapse", RECHECK]


def is_of_series(orders: pd.DataFrame, campaign: Campaign | None) -> pd.Series:
    """Whether each order was placed by this campaign's queues, or by the monthly ones."""
    has_name = orders["campaign"].fillna("") == (campaign.name if campaign else "")
    return has_name & orders["revision"].notna()


def exclusions_for(
    job: Job, orders: pd.DataFrame, visits: pd.DataFrame, month: Month, campaign: Campaign | None
) -> pd.DataFrame:
    """`orders` are the customers' orders of the last year, and `visits` come from `visits_made`."""
    spared = pd.DataFrame({"customer_id": _do_not_visit(job), "list": "do_not_visit"})
    ordered = orders[["customer_id", "month", "source"]]
    lists = [ordered[rows].assign(list=name) for name, rows in _lists(orders, month, campaign)]
    if not campaign and job.settings.field.crews != 1:
        lists.append(rechecks(visits, orders, month).assign(list=RECHECK))
    rows = pd.concat([spared, *lists], ignore_index=True)
    sent = rows[rows["list"] == "sent"]
    # A queue takes in the events that have come by the day it is made, early in the next month.
    answered_month = (
        sent["month"].to_numpy(int) + ~sent["source"].isin(_NOT_FOR_AN_EVENT).to_numpy()
    )
    rows["answers_until"] = pd.Series(dates_of(first_day_of(answered_month + 1) - 1), sent.index)
    rows = as_lists(rows).sort_values(list(COLUMNS))
    return rows.drop_duplicates(["list", "customer_id"], keep="last", ignore_index=True)


def as_lists(rows: pd.DataFrame) -> pd.DataFrame:
    """With just the `COLUMNS`, most of which only one list fills."""
    return rows.reindex(columns=list(COLUMNS)).astype(COLUMNS)


def _lists(
    orders: pd.DataFrame, month: Month, campaign: Campaign | None
) -> Iterator[tuple[str, pd.Series]]:
    is_own, age = is_of_series(orders, campaign), month - orders["month"].astype(int)
    is_visited = orders["state"].isin(VISITED)
    stands = orders["state"] != "cancelled"
    is_planned = stands & (orders["selected_as"] != "reserve")

    # Only the office gives a reason; a later revision cancels without one.
    yield "closed", is_own & (age == 0) & (is_visited | (~stands & orders["note"].notna()))
    if campaign and campaign.is_sweep:
        yield "other_queue", ~is_own & (age <= 0) & is_planned & (orders["state"] == "open")
        return
    yield "last_queue", is_own & is_planned & (age == age[is_own & (age > 0)].min())
    # A stand-in of the same month may be visited too.
    yield "other_queue", ~is_own & (((age == 0) & stands) | ((age == -1) & is_planned))
    yield "other_last_queue", ~is_own & (age == 1) & is_planned
    yield "sent", (age > 0) & is_planned


def _do_not_visit(job: Job) -> list[str]:
    if not job.settings.queue.do_not_visit:
        return []
    path, limits = job.workspace / job.settings.queue.do_not_visit, job.settings.limits
    require_file(path, limits)
    export = Export(path, "customers", Source(), limits, allow_empty=True)
    # Every id on the list is spared, even from a row that is otherwise bad.
    return [each for rows in export for each in rows.typed["customer_id"].dropna()]
