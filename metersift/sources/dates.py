# FORWARD
from metersift.sources.values.dates import with_day_and_month_swapped  # noqa
