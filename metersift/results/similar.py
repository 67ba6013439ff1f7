# FORWARD
from metersift.cases.similar import FEWEST_SIMILAR  # noqa
from metersift.cases.similar import Similar  # noqa
from metersift.cases.similar import most_alike  # noqa
from metersift.cases.similar import similar_use  # noqa
