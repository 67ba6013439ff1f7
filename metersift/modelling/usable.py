# FORWARD
from metersift.modelling.training_rows import require_both_classes  # noqa
from metersift.modelling.training_rows import trainable as usable  # noqa
