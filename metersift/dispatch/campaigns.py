# FORWARD
from metersift.fieldwork.campaigns import Campaign  # noqa
from metersift.fieldwork.campaigns import Membership  # noqa
