"""Every visit that was made, beside the queue entry that sent it."""

import pandas as pd

from metersift.dispatch.feedback import traced_to_entries
from metersift.stages.job import Job
from metersift.store.queues import ENTRY_COLUMNS, PublishedQueue

_KEPT = ["customer_id", "selected_as", "probability", "expected_kwh", "source", "pilot_arm"]


def traced_visits(job: Job, queues: list[PublishedQueue]) -> pd.DataFrame:
    """As `traced_to_entries` gives them, with the entry's `campaign` and `planned_crew`."""
    nobody = pd.DataFrame(columns=list(ENTRY_COLUMNS)).astype(ENTRY_COLUMNS)
    entries = [_tagged(each.entries, int(each.month), each.campaign) for each in queues]
    inspections = job.dataset.inspections_in_parts(job.settings.compute.partition_rows)
    return traced_to_entries(
        pd.concat(inspections, ignore_index=True),
        pd.concat([_tagged(nobody, 0, None), *entries], ignore_index=True),
    )


def _tagged(entries: pd.DataFrame, month: int, campaign: str | None) -> pd.DataFrame:
    tagged = entries[_KEPT].assign(queue=month, campaign=campaign, planned_crew=entries["crew"])
    return tagged.astype({"campaign": "str"})
