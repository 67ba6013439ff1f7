# FORWARD
from metersift.reports.training import grid_heat_map, ranking_curves  # noqa
