# FORWARD
from metersift.settings.sections import CaseSettings, Method, Price  # noqa
