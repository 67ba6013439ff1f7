# FORWARD
from metersift.settings.sources import Fetch, Mark  # noqa
