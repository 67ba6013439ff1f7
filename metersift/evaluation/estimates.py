# FORWARD
from metersift.evaluation.metrics import AucLead as Contest  # noqa
