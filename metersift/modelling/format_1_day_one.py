"""The day-one ranking of workspace format 1, kept so that its queues can be made again."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.svm import OneClassSVM

from metersift.common.arrays import Array
from metersift.features.inputs import InputSpec
from metersift.features.profiles import erratic_swings, sustained_drop
from metersift.features.series import aligned
from metersift.features.statistics import RankScaler, Statistics, UnitSpread
from metersift.modelling.model import TheftModel, typical_values
from metersift.svm.kernels import Kernel
from metersift.svm.scoring import kernel_expansion

_GAMMA = 0.25


class Unusualness(BaseEstimator):
    """The mean of two percentiles: the notable-change index, and distance by a one-class SVM."""

    def fit(self, inputs: pd.DataFrame) -> Self:
        self.features_ = make_pipeline(Statistics(), RankScaler(), UnitSpread())
        x = self.features_.fit_transform(inputs)
        self.machine_ = OneClassSVM(gamma=_GAMMA, nu=0.1).fit(x) if x.shape[1] else None
        self.references_ = np.sort(self._signals(inputs), axis=1)
        return self

    def decision_function(self, inputs: pd.DataFrame) -> Array:
        percentiles = [
            np.interp(signal, reference, np.linspace(0, 1, len(reference)))
            for signal, reference in zip(self._signals(inputs), self.references_, strict=True)
        ]
        return np.asarray(np.mean(percentiles, axis=0))

    def _signals(self, inputs: pd.DataFrame) -> Array:
        use = aligned(inputs).use
        notable_change = np.maximum(sustained_drop(use), erratic_swings(use, 0.6))
        if self.machine_ is None:
            return notable_change[None]
        vectors, coef = self.machine_.support_vectors_, self.machine_.dual_coef_.T
        x = self.features_.transform(inputs)
        closeness = kernel_expansion(Kernel("rbf", _GAMMA), x, vectors, coef / coef.sum())[:, 0]
        return np.array([notable_change, -closeness])


def format_1_day_one_model(sample: pd.DataFrame, spec: InputSpec) -> TheftModel:
    return TheftModel(Unusualness().fit(sample), spec, typical_values(sample))
