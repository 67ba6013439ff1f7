# FORWARD
from metersift.fieldwork.eligibility import EXCLUSIONS  # noqa
from metersift.fieldwork.eligibility import is_located  # noqa
