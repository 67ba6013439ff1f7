# FORWARD
from metersift.features.series import MISSING_MONTHS  # noqa
from metersift.features.series import are_gaps_unfamiliar  # noqa
