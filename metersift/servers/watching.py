# FORWARD
from metersift.servers.serving import watch  # noqa
