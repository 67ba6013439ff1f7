"""What a writer does before its own work: it ends what an earlier one left half done."""

import sys
from logging import FileHandler

from metersift.common.errors import MetersiftError, explained
from metersift.pipelines.field import deliveries, orders
from metersift.pipelines.job import Job, log
from metersift.store.erased import Erased, Receipt


def put_right(job: Job) -> None:
    """The caller holds the workspace's lock."""
    orders.finish_publishing(job)
    deliveries.catch_up(job)
    _finish_erasing(job)


def _finish_erasing(job: Job) -> None:
    """One that cannot be finished stops no other work, which may be the remedy."""
    for receipt in Erased.of(job.workspace).unfinished:
        news = f"Erasure {receipt.number} {_finished(job, receipt)}"
        log.warning("%s", news)
        # A command that shows no progress has only the log file listening.
        if all(isinstance(handler, FileHandler) for handler in log.handlers):
            print(news, file=sys.stderr)


def _finished(job: Job, receipt: Receipt) -> str:
    """Finishes it if it can, and says how it stands."""
    from metersift.pipelines.erase.pipeline import finish

    if not receipt.customer_id:
        return "is unfinished. Run 'metersift erase' again."
    try:
        return f"had been cut off, and is now finished: {finish(job, receipt)[1]}"
    except (MetersiftError, OSError) as error:
        return f"is unfinished. {explained(error)}"
