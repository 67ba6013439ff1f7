# FORWARD
from metersift.cases.references import FEWEST_SIMILAR  # noqa
from metersift.cases.references import Similar  # noqa
from metersift.cases.references import most_alike  # noqa
from metersift.cases.references import similar_use  # noqa
