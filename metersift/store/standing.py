# FORWARD
from metersift.store.deliveries import SHEET_CODE  # noqa
