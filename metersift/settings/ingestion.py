# FORWARD
from metersift.settings.sections import accepted_codes  # noqa
