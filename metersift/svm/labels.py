"""Class labels: 0 clean and 1 fraud, and in Nagi's four classes 2 and 3 where unconfirmed."""

import numpy as np

from metersift.svm.kernels import Array

UNCONFIRMED = 2


def is_fraud(labels: Array) -> Array:
    return np.asarray(labels) % 2 == 1


def fraud_score(decision: Array, classes: Array) -> Array:
    """One number a row, positive where a fraud class wins."""
    if decision.ndim == 1:
        return decision if is_fraud(classes)[1] else -decision
    return decision[:, is_fraud(classes)].max(axis=1) - decision[:, ~is_fraud(classes)].max(axis=1)


def class_aware_sample(labels: Array, rows: int, seed: int) -> Array:
    """At most `rows` positions, shared equally among the classes; a rare class is kept whole."""
    rng = np.random.default_rng(seed)
    classes = sorted((np.flatnonzero(labels == each) for each in np.unique(labels)), key=len)
    chosen: list[Array] = []
    for at, members in enumerate(classes):
        allowance = (rows - sum(map(len, chosen))) // (len(classes) - at)
        chosen.append(rng.permutation(members)[: max(allowance, 1)])
    return np.sort(np.concatenate(chosen))
