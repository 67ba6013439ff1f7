"""Removing one customer from the whole workspace.

The receipt is written first, and every step is safe to repeat. So an erasure that is cut off is
finished by the next command, which starts again from the first step.
"""

import shutil
from collections import Counter
from pathlib import Path

from metersift.common.errors import UsageError
from metersift.fieldwork.records import Case, Subject
from metersift.ledger.erasure import erase_subject
from metersift.ledger.photos import erase_photos
from metersift.pipelines.erase import leftovers, queues, rows
from metersift.pipelines.erase.customer import Customer
from metersift.pipelines.ingest.erased_rows import erase_from_inbox
from metersift.pipelines.job import Job, log
from metersift.store.deliveries import Note
from metersift.store.erased import Erased, Receipt, keep_receipt
from metersift.store.files import now
from metersift.store.history_cache import DERIVED


def known_customer(job: Job, customer_id: str) -> Customer:
    """Refuses an id that the workspace does not know, since that is most likely a slip."""
    customer = Customer.of(job.workspace, customer_id)
    refused = [(path, None) for path in (job.workspace / "reports").glob("*-bad-rows-*.csv")]
    bad_rows = [*rows.quarantined(job), *refused]
    if (
        len(customer.rows)
        or Erased.of(job.workspace).among([customer_id])
        or job.ledger.history(Subject.of(customer_id)).records
        or any(rows.count_in_csv(path, customer, source) for path, source in bad_rows)
    ):
        return customer
    raise UsageError(
        f"No delivery holds the customer '{customer_id}', so nothing was erased.",
        "Ids are text: check for leading zeros.",
    )


def open_cases(job: Job, customer_id: str) -> list[Case]:
    """Those that the customer has been told of, and that are not closed."""
    cases = job.ledger.history(Subject.of(customer_id)).all(Case)
    return [case for case in cases if case.state in ("notified", "appealed")]


def erase(job: Job, customer_id: str, reason: str) -> tuple[Receipt, Path]:
    if known_customer(job, customer_id).is_named_in(reason):
        raise UsageError(
            "The reason names the customer, and the receipt keeps it. Nothing was erased.",
            "Give one that does not, such as the request's number.",
        )
    receipt = Erased.of(job.workspace).receipt_for(customer_id, Note(reason=reason))
    # From here on, the id is kept out of new deliveries.
    keep_receipt(job.workspace, receipt)
    return finish(job, receipt)


def finish(job: Job, receipt: Receipt) -> tuple[Receipt, Path]:
    """Does all that an unfinished receipt asks for."""
    assert receipt.customer_id is not None
    workspace, customer = job.workspace, Customer.of(job.workspace, receipt.customer_id)
    shutil.rmtree(workspace / DERIVED, ignore_errors=True)
    for what, step in _STEPS.items():
        log.debug("Erasing %s", what)
        removed = Counter(receipt.removed)
        removed[what] += step(job, customer)
        receipt.removed = dict(removed)
        keep_receipt(workspace, receipt)
    receipt.remains = leftovers.what_remains(job, customer)
    receipt.customer_id, receipt.finished_at = None, now()
    return receipt, keep_receipt(workspace, receipt)


def _erase_from_ledger(job: Job, customer: Customer) -> int:
    return erase_subject(job.ledger, customer.id, Erased.of(job.workspace).number_of(customer.id))


def _erase_photos(job: Job, customer: Customer) -> int:
    return erase_photos(job.workspace, Subject.of(customer.id))


# The deliveries say what the customer's details were, so the steps that need those come first.
# The ledger and its photos are last: reports come in without the workspace's lock.
_STEPS = {
    "queue entries": queues.erase_from_queues,
    "reports": leftovers.erase_reports,
    "files in the inbox": erase_from_inbox,
    "rows of scores and lists": leftovers.erase_from_tables,
    "rows in quarantine": rows.erase_from_quarantine,
    "rows of deliveries": rows.erase_from_deliveries,
    "names on the ledger's records": _erase_from_ledger,
    "photos": _erase_photos,
}
