# FORWARD
from metersift.results.period import MONTHLY  # noqa
from metersift.results.period import NONE  # noqa
from metersift.results.period import OUTSIDE  # noqa
from metersift.results.period import tallies  # noqa
