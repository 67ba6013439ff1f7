"""What a writer does before its own work: it ends what an earlier one left half done."""

from metersift.pipelines.field import deliveries, orders
from metersift.pipelines.job import Job


def put_right(job: Job) -> None:
    """The caller holds the workspace's lock."""
    orders.finish_publishing(job)
    deliveries.catch_up(job)
