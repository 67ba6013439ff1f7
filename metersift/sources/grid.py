# FORWARD
from metersift.sources.formats.grid import as_written  # noqa
