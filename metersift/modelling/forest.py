# FORWARD
from metersift.modelling.boosting import forest_of  # noqa
