# FORWARD
from metersift.routing.tours import tour_km  # noqa
