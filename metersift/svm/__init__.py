"""Support vector machines as scikit-learn estimators. It does no I/O, and imports nothing
from the rest of metersift.
"""

from metersift.svm.exact import SMOSVM, LeastSquaresSVM
from metersift.svm.kernels import Kernel, MercerWarning
from metersift.svm.low_rank import LowRankSVM
from metersift.svm.programs import GeneticSVM, QuadraticProgramSVM

__all__ = [
    "SMOSVM",
    "GeneticSVM",
    "Kernel",
    "LeastSquaresSVM",
    "LowRankSVM",
    "MercerWarning",
    "QuadraticProgramSVM",
]
