"""The lists, from outside the stored tables, of customers whom a queue must spare.

Each row has a `customer_id` and one of these `list` names:

| `do_not_visit`     | In the utility's own file                                              |
| `last_queue`       | In the queue before this one                                           |
| `other_queue`      | In a campaign or the monthly queue that crews work at the same time    |
| `other_last_queue` | In one that they worked the month before                               |
| `sent`             | In any recent queue. Events up to `answers_until` have had their visit |
"""

from collections.abc import Iterator
from datetime import timedelta

import pandas as pd

from metersift.common.months import Month
from metersift.fieldwork.must_visit import LAPSES_MONTHS
from metersift.settings import Settings
from metersift.settings.sources import Source, require_file
from metersift.sources.export import Export
from metersift.store.queues import VISITS, PublishedQueue, published_queues
from metersift.store.workspace import Workspace

COLUMNS = {"list": "str", "customer_id": "str", "answers_until": "datetime64[s]"}


def exclusions_for(
    workspace: Workspace, settings: Settings, month: Month, campaign: str | None
) -> pd.DataFrame:
    lists = [
        _listed("do_not_visit", pd.Series(_do_not_visit(workspace, settings), dtype="str")),
        *_from_queues(published_queues(workspace), month, campaign),
    ]
    rows = pd.concat(lists).astype(COLUMNS).sort_values(list(COLUMNS))
    return rows.drop_duplicates(["list", "customer_id"], keep="last", ignore_index=True)


def _listed(name: str, ids: pd.Series, answers_until: Month | None = None) -> pd.DataFrame:
    last_day = answers_until and answers_until.shifted(1).first_day - timedelta(days=1)
    return pd.DataFrame({"list": name, "customer_id": ids, "answers_until": pd.Timestamp(last_day)})


def _from_queues(
    queues: list[PublishedQueue], month: Month, campaign: str | None
) -> Iterator[pd.DataFrame]:
    earlier = [queue for queue in queues if queue.month < month]
    for queue in [each for each in earlier if each.campaign == campaign][-1:]:
        yield _listed("last_queue", _visits(queue)["customer_id"])

    for queue in (each for each in queues if each.campaign != campaign):
        if queue.month == month:
            # A stand-in may be visited too.
            is_listed = queue.entries["selected_as"] != "desk_review"
            yield _listed("other_queue", queue.entries.loc[is_listed, "customer_id"])
        elif queue.month == month + 1:
            yield _listed("other_queue", _visits(queue)["customer_id"])
        elif queue.month == month - 1:
            yield _listed("other_last_queue", _visits(queue)["customer_id"])

    for queue in (each for each in earlier if month - each.month <= LAPSES_MONTHS):
        visits = _visits(queue)
        is_for_an_event = ~visits["source"].isin(["model", "random", "pilot", "relapse"])
        # A queue takes in the events that have come by the day it is made, early in the next month.
        yield _listed("sent", visits.loc[is_for_an_event, "customer_id"], queue.month.shifted(1))
        yield _listed("sent", visits.loc[~is_for_an_event, "customer_id"], queue.month)


def _visits(queue: PublishedQueue) -> pd.DataFrame:
    return queue.entries[queue.entries["selected_as"].isin(VISITS)]


def _do_not_visit(workspace: Workspace, settings: Settings) -> list[str]:
    if not settings.queue.do_not_visit:
        return []
    path = workspace / settings.queue.do_not_visit
    require_file(path, settings.limits)
    export = Export(path, "customers", Source(), settings.limits, allow_empty=True)
    # Every id on the list is spared, even from a row that is otherwise bad.
    return [each for rows in export for each in rows.typed["customer_id"].dropna()]
