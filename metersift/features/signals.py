"""Tips, alarms and other events as inputs: how many of each kind, and how lately."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, days_of, month_of
from metersift.features.columns import SIGNAL

# A kind may be any word, so a column of free text must not become thousands of inputs.
MOST_KINDS = 20
_COUNTED_MONTHS = 12
_RECENCY = "_recency"


def kind_names(kinds: pd.Series | Iterable[str]) -> pd.Series:
    """The kinds in one spelling: lower case, no accents, and '_' between words."""
    letters = pd.Series(kinds, dtype="str").str.normalize("NFKD").str.lower()
    unaccented = letters.str.replace("[\u0300-\u036f]", "", regex=True)
    return unaccented.str.replace(r"[\s_./-]+", "_", regex=True).str.strip("_")


def commonest_kinds(counts: Counter[str]) -> tuple[str, ...]:
    by_count = sorted(counts, key=lambda kind: (-counts[kind], kind))
    return tuple(sorted(by_count[:MOST_KINDS]))


def kinds_among(input_names: Iterable[str]) -> tuple[str, ...]:
    """The kinds that a model with these inputs was trained on."""
    recencies = (n for n in input_names if n.startswith(SIGNAL) and n.endswith(_RECENCY))
    return tuple(name.removeprefix(SIGNAL).removesuffix(_RECENCY) for name in recencies)


def signal_columns(
    events: pd.DataFrame, kinds: tuple[str, ...], ids: pd.Series, cutoff: Array
) -> dict[str, Array]:
    if not kinds:
        return {}
    requests = pd.DataFrame({"customer_id": ids.array, "request": np.arange(len(ids))})
    found = events[["customer_id", "occurred_on", "kind"]].merge(requests, on="customer_id")
    request, kind = found["request"].to_numpy(), kind_names(found["kind"]).to_numpy()
    months_ago = cutoff[request] - month_of(days_of(found["occurred_on"]))
    columns = {}
    for name in kinds:
        is_seen = (kind == name) & (months_ago > 0)
        is_recent = is_seen & (months_ago <= _COUNTED_MONTHS)
        recency = np.zeros(len(ids))
        np.maximum.at(recency, request[is_seen], 1 / months_ago[is_seen])
        columns[SIGNAL + name] = np.bincount(request[is_recent], minlength=len(ids)).astype(float)
        columns[SIGNAL + name + _RECENCY] = recency
    return columns
