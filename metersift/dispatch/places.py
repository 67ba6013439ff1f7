# FORWARD
from metersift.routing.places import in_street_order  # noqa
from metersift.routing.places import zone_names  # noqa
