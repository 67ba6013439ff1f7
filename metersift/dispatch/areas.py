# FORWARD
from metersift.ranking.scoring import AREA_COLUMNS  # noqa
from metersift.ranking.scoring import with_balance  # noqa
