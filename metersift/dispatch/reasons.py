# FORWARD
from metersift.reasons.strongest import reasons_for  # noqa
