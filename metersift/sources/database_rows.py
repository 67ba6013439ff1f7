# FORWARD
from metersift.sources.formats.database import BATCH_ROWS, RowSpool  # noqa
