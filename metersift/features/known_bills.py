# FORWARD
from metersift.features.as_of import is_first_issue  # noqa
from metersift.features.as_of import known_days  # noqa
