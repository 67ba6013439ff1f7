# FORWARD
from metersift.results.period import use_after  # noqa
from metersift.results.period import use_by_outcome  # noqa
