# FORWARD
from metersift.cases.billed_days import BilledDays  # noqa
