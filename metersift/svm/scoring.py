# FORWARD
from metersift.svm.kernels import kernel_expansion  # noqa
