# FORWARD
from metersift.cases.references import FEWEST_DAYS  # noqa
