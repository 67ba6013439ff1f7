# FORWARD
from metersift.migrations.skops import from_format_1  # noqa
