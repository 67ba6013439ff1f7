# FORWARD
from metersift.modelling.assessment import challenger_of  # noqa
from metersift.modelling.assessment import head_to_head as contest  # noqa
