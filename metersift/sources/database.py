# FORWARD
from metersift.sources.formats.database import BATCH_ROWS, ConnectionFailedError, Database, Row  # noqa
