"""Support vector machines as scikit-learn estimators. No I/O."""

from metersift.svm.exact import SMOSVM, GeneticSVM, LeastSquaresSVM, QuadraticProgramSVM
from metersift.svm.kernels import Kernel, MercerWarning
from metersift.svm.low_rank import LowRankSVM

__all__ = [
    "SMOSVM",
    "GeneticSVM",
    "Kernel",
    "LeastSquaresSVM",
    "LowRankSVM",
    "MercerWarning",
    "QuadraticProgramSVM",
]
