# FORWARD
from metersift.settings.sections import BalanceSettings  # noqa
