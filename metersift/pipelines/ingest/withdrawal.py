"""Undoing an ingest. It is apart from the pipeline, whose checks are slow to import."""

from metersift.pipelines.job import Job
from metersift.store.deliveries import Delivery, find_delivery, withdraw


def withdraw_delivery(job: Job, name: str, reason: str) -> Delivery:
    """Take the delivery with this id or number out of use, and return it."""
    delivery = find_delivery(job.workspace, name)
    withdraw(job.workspace, delivery, reason)
    return delivery
