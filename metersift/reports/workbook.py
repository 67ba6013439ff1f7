# FORWARD
from metersift.reports.queue.workbook import write_workbook  # noqa
