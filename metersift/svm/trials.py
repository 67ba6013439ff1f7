# FORWARD
from metersift.svm.tuning import Trial  # noqa
