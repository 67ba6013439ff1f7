# FORWARD
from metersift.ranking.scoring import ScoredPartition  # noqa
from metersift.ranking.scoring import Scorer  # noqa
from metersift.ranking.scoring import billed_inputs  # noqa
