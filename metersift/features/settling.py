# FORWARD
from metersift.features.compaction import CompactionLimits as Horizon  # noqa
from metersift.features.compaction import compacted as settle  # noqa
from metersift.features.compaction import customers_corrected_by as unsettled_by  # noqa
