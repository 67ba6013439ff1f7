# FORWARD
from metersift.tracking.embedded import run_server  # noqa
