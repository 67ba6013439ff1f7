# FORWARD
from metersift.results.totals import MONTHLY  # noqa
from metersift.results.totals import NONE  # noqa
from metersift.results.totals import OUTSIDE  # noqa
from metersift.results.totals import tallies  # noqa
