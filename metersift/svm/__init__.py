"""Support vector machines as scikit-learn estimators. It does no I/O, and imports nothing
from the rest of metersift.
"""

from metersift.svm.exact import SMOSVM, LeastSquaresSVM, QuadraticProgramSVM
from metersift.svm.genetic import GeneticSVM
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
