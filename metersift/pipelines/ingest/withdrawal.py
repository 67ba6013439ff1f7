"""Undoing an ingest. It is apart from the pipeline, whose checks are slow to import."""

from metersift.common.errors import UsageError
from metersift.pipelines.field.deliveries import catch_up
from metersift.pipelines.job import Job
from metersift.store.deliveries import Delivery, find_delivery, withdraw


def withdraw_delivery(job: Job, name: str, reason: str) -> Delivery:
    """Take the delivery with this id or number out of use, and return it."""
    delivery = find_delivery(job.workspace, name)
    if delivery.is_from_ledger:
        raise UsageError(
            f"Delivery {delivery.id} is the ledger's own copy, and cannot be withdrawn.",
            "Withdraw the file that was wrong, or correct the visit with 'metersift visit'.",
        )
    withdraw(job.workspace, delivery, reason)
    catch_up(job)
    return delivery
