# FORWARD
from metersift.routing.routes import ROUTE  # noqa
from metersift.routing.routes import is_routed  # noqa
from metersift.routing.routes import with_routes  # noqa
