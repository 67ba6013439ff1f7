"""How far the scored customers are from the training rows, and from last month's.

A profile counts customers in fixed bins, so profiles add across partitions and compare over time.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.measurements import Shift
from metersift.features import columns
from metersift.features.series import aligned

Profile = dict[str, Counter[str]]

SHIFTED = 0.25
# Inspected customers are a picked few, so some distance from them is normal.
FAR = 0.5
_SCORE = "probability"


def _binned(values: Array, edges: list[float]) -> Counter[str]:
    counts = np.bincount(np.digitize(values[~np.isnan(values)], edges), minlength=len(edges) + 1)
    return +Counter({str(at): int(count) for at, count in enumerate(counts)})


def profile_of(inputs: pd.DataFrame, probability: Array) -> Profile:
    """Counts of the customers by bin, for each of a few measures."""
    series = aligned(inputs)
    year = series.use[-12:]
    gap = columns.log_use(year) - columns.log_use(series.peer_use[-12:])
    profile = {
        "monthly use": _binned(columns.log_use(year.mean(axis=0)), [1, 3, 4, 4.5, 5, 5.5, 6, 7, 9]),
        "months at zero": _binned((year == 0).mean(axis=0), [0.01, 0.25, 0.75]),
        "missing months": _binned(1 - series.is_known[-6:].mean(axis=0), [0.1, 0.4]),
        "recent change": _binned(gap[-2:].mean(axis=0) - gap.mean(axis=0), [-1, -0.4, 0.4, 1]),
        _SCORE: _binned(probability, [0.01, 0.02, 0.05, 0.1, 0.2, 0.4]),
    }
    for name in ("zone", "tariff", "property_type"):
        if (column := columns.ATTRIBUTE + name) in inputs:
            profile[name] = Counter(inputs[column].value_counts().to_dict())
    return profile


def add_profiles(first: Profile, second: Profile) -> Profile:
    return {n: first.get(n, Counter()) + second.get(n, Counter()) for n in first | second}


def of_the_customers(profile: Profile) -> Profile:
    """Without the measure that says more of the model: another's probabilities do not compare."""
    return {name: counts for name, counts in profile.items() if name != _SCORE}


def stability_index(now: Mapping[str, int], before: Mapping[str, int] | None) -> float | None:
    """The population stability index between two sets of counts, or None if one is empty."""
    if not now or not before:
        return None
    bins = sorted({*now, *before})
    counts = np.array([[each.get(name, 0) for name in bins] for each in (now, before)], float)
    # Bins too thin to judge are pooled, or a long tail of rare values would read as drift.
    is_thin = (counts / counts.sum(axis=1, keepdims=True)).max(axis=0) < 0.01
    counts = np.column_stack([counts[:, ~is_thin], counts[:, is_thin].sum(axis=1)])
    new, old = counts / counts.sum(axis=1, keepdims=True) + 0.002
    return float((new - old) @ np.log(new / old))


def shifts(
    now: Profile, training: Mapping[str, Mapping[str, int]], last_month: Profile
) -> list[Shift]:
    return [
        Shift(name, *(stability_index(counts, other.get(name)) for other in (training, last_month)))
        for name, counts in sorted(now.items())
    ]
