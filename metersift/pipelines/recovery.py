"""What a writer does before its own work: it ends what an earlier one left half done."""

from metersift.common.errors import MetersiftError, explained
from metersift.pipelines.field import deliveries, orders
from metersift.pipelines.job import Job, log
from metersift.store.erased import Erased


def put_right(job: Job) -> None:
    """The caller holds the workspace's lock."""
    orders.finish_publishing(job)
    deliveries.catch_up(job)
    _finish_erasing(job)


def _finish_erasing(job: Job) -> None:
    """One that cannot be finished stops no other work, which may be the remedy."""
    for receipt in Erased.of(job.workspace).unfinished:
        if not receipt.customer_id:
            log.warning("Erasure %d is unfinished. Run 'metersift erase' again.", receipt.number)
            continue
        from metersift.pipelines.erase.pipeline import finish

        try:
            _, path = finish(job, receipt)
            log.warning(
                "Erasure %d had been cut off, and is now finished: %s", receipt.number, path
            )
        except (MetersiftError, OSError) as error:
            log.warning("Erasure %d is unfinished. %s", receipt.number, explained(error))
