# FORWARD
from metersift.fieldwork.must_visit import LAPSES_MONTHS  # noqa
from metersift.fieldwork.must_visit import event_reasons  # noqa
