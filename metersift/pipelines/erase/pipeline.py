"""Removing one customer from the whole workspace.

Every step is safe to repeat. The deliveries go last: until then they say what the customer's name
and address were, so an erasure that is cut off loses nothing that it needs to finish.
"""

import shutil
from collections import Counter
from pathlib import Path

from metersift.common.errors import UsageError
from metersift.pipelines.erase import deliveries, leftovers, queues
from metersift.pipelines.ingest.erased_rows import erase_from_inbox
from metersift.pipelines.job import Job, log
from metersift.store.deliveries import Note
from metersift.store.erased import Erased, Receipt, keep_receipt
from metersift.store.files import now
from metersift.store.history_cache import DERIVED
from metersift.store.redaction import Traces

__all__ = ["erase", "traces_of"]


def traces_of(job: Job, customer_id: str) -> Traces:
    """Refuses an id that the workspace does not know, since that is most likely a slip."""
    workspace, bare = job.workspace, Traces(customer_id)
    if traces := deliveries.traces_in(workspace, customer_id):
        return traces
    if Erased.of(workspace).among([customer_id]) or leftovers.is_in_bad_rows(workspace, bare):
        return bare
    raise UsageError(
        f"No delivery holds the customer '{customer_id}', so nothing was erased.",
        "Ids are text: check for leading zeros.",
    )


def erase(job: Job, customer_id: str, reason: str) -> tuple[Receipt, Path]:
    workspace, traces = job.workspace, traces_of(job, customer_id)
    asked = Note(reason=traces.redacted(reason, is_prose=True))
    receipt = Erased.of(workspace).receipt_for(customer_id, asked)
    # From here on, the id is kept out of new deliveries.
    keep_receipt(workspace, receipt.model_copy(update={"finished_at": None}))
    shutil.rmtree(workspace / DERIVED, ignore_errors=True)

    removed = Counter(receipt.removed)
    for what, step in _STEPS.items():
        log.debug("Erasing %s", what)
        removed[what] += step(job, traces)
    receipt.removed, receipt.finished_at = dict(removed), now()
    receipt.remains = leftovers.what_remains(job, traces)
    return receipt, keep_receipt(workspace, receipt)


_STEPS = {
    "queue entries": queues.erase_from_queues,
    "files in the inbox": erase_from_inbox,
    "rows of scores, reports and quarantine": leftovers.erase_from_tables,
    "mentions in pages, logs and manifests": leftovers.erase_from_texts,
    "mentions in MLflow and Prefect": leftovers.erase_from_databases,
    "rows of deliveries": deliveries.erase_from_deliveries,
}
