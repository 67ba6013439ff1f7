"""Labelled examples: inspections with the inputs known before them, and how they are split."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, days_of, month_of, texts
from metersift.features import columns
from metersift.features.inputs import Context, InputSpec, build_inputs
from metersift.features.partition import Partition

SHORTEST_WINDOW = 3


@dataclass(frozen=True)
class Examples:
    """Labelled inspections (`visits`) and, row by row, the `inputs` known before each."""

    visits: pd.DataFrame
    inputs: pd.DataFrame
    spec: InputSpec

    def __len__(self) -> int:
        return len(self.visits)

    def __getitem__(self, rows: Array) -> "Examples":
        return Examples(self.visits.iloc[rows], self.inputs.iloc[rows], self.spec)

    @property
    def is_fraud(self) -> Array:
        return (self.visits["outcome"] == "fraud").to_numpy()

    @property
    def month(self) -> Array:
        return self.inputs["cutoff_month"].to_numpy(np.int64)

    @property
    def keys(self) -> Array:
        """A checksum of each visit, by which a model remembers what it was fitted on."""
        return _checksums(self.visits["customer_id"] + self.visits["inspected_on"].astype("str"))

    def with_window(self, months: int) -> "Examples":
        window = columns.window_of(self.inputs)
        oldest = [
            columns.lags(p, window)[: window - months] for p in (columns.USE, columns.PEER_USE)
        ]
        return replace(self, inputs=self.inputs.drop(columns=oldest[0] + oldest[1]))

    def supported_window(self) -> int:
        """The longest window that half the examples reach back to."""
        is_known = ~np.isnan(columns.series(self.inputs))
        reach = is_known.shape[1] - is_known.argmax(axis=1)
        return max(int(np.median(reach[is_known.any(axis=1)])), SHORTEST_WINDOW)


def _checksums(words: pd.Series) -> Array:
    return np.array([zlib.crc32(word.encode()) for word in words], np.uint32)


def examples_of(
    partition: Partition, context: Context, visits: pd.DataFrame, spec: InputSpec
) -> Examples:
    """The visits with their inputs, from what was known on the first day of each one's month."""
    visits = visits.reset_index(drop=True)
    day = days_of(visits["inspected_on"])
    ids = visits["customer_id"]
    inputs = build_inputs(partition.without(spec.exclude), context, ids, month_of(day), spec)
    customers = partition.records.at(ids, day)
    places = {name: texts(customers, name) for name in ("zone", "tariff")}
    return Examples(visits.assign(**places), inputs, spec)


def concatenated(parts: list[Examples]) -> Examples:
    """The parts as one, by date and then a hash of the customer, however they were partitioned."""
    visits = pd.concat([part.visits for part in parts], ignore_index=True)
    inputs = pd.concat([part.inputs for part in parts], ignore_index=True)
    order = visits.assign(hashed=_checksums(visits["customer_id"]))
    order = order.sort_values(["inspected_on", "hashed", "customer_id"]).index.to_numpy()
    return Examples(visits, inputs, parts[0].spec)[order]


def split_latest(examples: Examples, share: float) -> tuple[Examples, Examples]:
    """(earlier, latest). A customer among the latest is left out of the earlier."""
    days = days_of(examples.visits["inspected_on"])
    count = max(round(share * len(examples)), 1)
    is_latest = days >= days[-count]
    if is_latest.sum() > 1.5 * count:
        is_latest = np.arange(len(examples)) >= len(examples) - count
    ids = examples.visits["customer_id"]
    return examples[~ids.isin(ids[is_latest]).to_numpy()], examples[is_latest]


def customer_folds(examples: Examples, folds: int) -> Iterator[tuple[Array, Array]]:
    """(training, held-out) masks. Folds share no customer, and divide the frauds evenly.

    Each is a stretch of time: random folds reward a model for memorising one month's campaign.
    """
    customer, _ = pd.factorize(examples.visits["customer_id"])
    has_fraud = pd.Series(np.bincount(customer, examples.is_fraud) > 0)
    classes = has_fraud.groupby(has_fraud)
    fold = (classes.cumcount() * folds // classes.transform("size")).to_numpy()[customer]
    return ((fold != each, fold == each) for each in range(folds))
