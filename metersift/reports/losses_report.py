# FORWARD
from metersift.reports.losses import losses_page  # noqa
