# FORWARD
from metersift.settings.sections import FieldSettings  # noqa
