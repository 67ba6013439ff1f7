# FORWARD
from metersift.reports.queue.contents import QueueContents  # noqa
