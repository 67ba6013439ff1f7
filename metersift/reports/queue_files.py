# FORWARD
from metersift.reports.queue.files import queue_csv, write_queue_files  # noqa
