"""What recent queues thought of the customers whom crews then reached, and what was found."""

import pandas as pd

from metersift.common.months import Month
from metersift.fieldwork.must_visit import RELAPSE
from metersift.fieldwork.orders import UNCALLED
from metersift.fieldwork.rechecks import RECHECK, doubted_crews
from metersift.pipelines.job import Job
from metersift.ranking.estimates import KEPT, TRACK_RECORD, with_every_opinion
from metersift.store.queues import OPINIONS, every_revision, frame_in, manifest_in

_QUEUES = 12
# These were sent for something that no opinion knows, so their visits say little of the opinions.
_UNFORESEEN = (RELAPSE, RECHECK)


def track_record(
    job: Job, visits: pd.DataFrame, month: Month, model_version: int | None
) -> pd.DataFrame:
    """A row of `TRACK_RECORD` for each visit of the monthly queues before `month`. It names nobody.

    `has_taught` marks the ranked visits of queues that came before this version of the model.
    """
    first = month.shifted(-_QUEUES)
    # Frauds that a crew hides would lower every promise, and discredit the opinions that saw them.
    visits = visits[~visits["crew"].isin(doubted_crews(visits, month).index)]
    visits = visits[
        visits["is_answer"] & visits["is_reached"] & ~visits["source"].isin(_UNFORESEEN)
    ]
    visits = visits[
        visits["queue"].between(first, month - 1) & visits["campaign"].fillna("").eq("")
    ]
    parts = [no_track_record()]
    for folder in every_revision(job.workspace) if len(visits) else []:
        manifest = manifest_in(folder)
        queued = Month.parse(manifest.month)
        sent = visits[(visits["queue"] == queued) & (visits["revision"] == manifest.revision)]
        if manifest.campaign or sent.empty or not (folder / OPINIONS).exists():
            continue
        opinions = with_every_opinion(frame_in(folder, OPINIONS))
        rows = sent.merge(opinions, on="customer_id").dropna(subset=KEPT)
        # An event's visit is unforeseen too, where its queue had no opinion of events.
        rows = rows[rows["source"].isin(UNCALLED) | (rows["by_event"] > 0)]
        is_earlier = (manifest.model_version or 0) < (model_version or 0)
        rows = rows.assign(
            months_ago=visits["queue"].max() - queued,
            is_fraud=rows["outcome"] == "fraud",
            has_taught=is_earlier & (rows["source"] != "random"),
        )
        parts.append(rows[list(TRACK_RECORD)].astype(TRACK_RECORD))
    return pd.concat(parts, ignore_index=True)


def no_track_record() -> pd.DataFrame:
    return pd.DataFrame(columns=list(TRACK_RECORD)).astype(TRACK_RECORD)
