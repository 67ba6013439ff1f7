"""Model inputs from stored deliveries: the two passes over the partitions, for any mapper."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from metersift.arrays import days_of, month_of
from metersift.consumption.periods import LONGEST_PERIOD_DAYS
from metersift.dispatch.eligibility import is_located
from metersift.errors import TooFewLabelsError, UsageError, did_you_mean
from metersift.evaluation.examples import Examples, examples_of, joined, labelled
from metersift.features.gaps import MISSING_MONTHS
from metersift.features.inputs import Context, InputSpec, Survey, build_inputs, context_of, survey
from metersift.months import Month
from metersift.parallel import Mapper
from metersift.settings import Settings
from metersift.sources.words import plain
from metersift.store.dataset import Dataset
from metersift.store.parts import BUCKETS, buckets_of

# The first bill in reach may start at a read this much older.
_MARGIN_MONTHS = LONGEST_PERIOD_DAYS // 30
_EXCLUDABLE_READINGS = ("meter_status", "reader_remark", "payment_rating", MISSING_MONTHS)
_LOCATED_SHARE = 0.2


def input_spec(dataset: Dataset, settings: Settings) -> InputSpec:
    features = settings.features
    stored = {name for d in dataset.deliveries if d.table == "customers" for name in d.columns}
    known = (stored - {"customer_id", "valid_from"}) | set(_EXCLUDABLE_READINGS)
    exclude = sorted({plain(name).replace(" ", "_") for name in features.exclude})
    for name in set(exclude) - known:
        raise UsageError(f"features.exclude names no column: '{name}'.", did_you_mean(name, known))
    history_months = max(features.history_months, features.window_months)
    return InputSpec(features.window_months, history_months, tuple(exclude))


@dataclass(frozen=True)
class Panel:
    """The deliveries that some cutoffs can see, in partitions, and what the first pass found."""

    dataset: Dataset
    spec: InputSpec
    partitions: list[range]
    context: Context
    census: Counter[str]

    @classmethod
    def surveyed(
        cls, dataset: Dataset, spec: InputSpec, cutoffs: range, settings: Settings, run: Mapper
    ) -> "Panel":
        oldest = Month(cutoffs[0] - spec.history_months - _MARGIN_MONTHS)
        dataset = dataset.read_between(oldest, Month(cutoffs[-1] - 1))
        partitions = dataset.bucket_ranges(settings.compute.partition_rows)
        months, census = spec.months(cutoffs[0], cutoffs[-1]), Counter[str]()

        def counted(found: tuple[Survey, Counter[str]]) -> Survey:
            census.update(found[1])
            return found[0]

        surveys = run("survey peers", partial(_survey, dataset, spec, months), partitions)
        return cls(dataset, spec, partitions, context_of(map(counted, surveys), months), census)

    @property
    def needs_location(self) -> bool:
        """Whether the utility records locations at all; a stray few do not count."""
        return self.census["located"] > _LOCATED_SHARE * self.census["records"]

    def sample(self, month: Month, customers: int) -> pd.DataFrame:
        """Inputs for about this many customers, chosen by their hash."""
        buckets = range(min(-(-BUCKETS * customers // max(self.census["billed"], 1)), BUCKETS))
        partition = self.dataset.partition(buckets).without(self.spec.exclude)
        ids = pd.Series(partition.ledger.customer_ids)
        return build_inputs(partition, self.context, ids, np.full(len(ids), month + 1), self.spec)


def _survey(
    dataset: Dataset, spec: InputSpec, months: range, buckets: range
) -> tuple[Survey, Counter[str]]:
    partition = dataset.partition(buckets)
    visible = partition.without(spec.exclude)
    bills = visible.ledger.bills
    census = Counter(
        records=len(partition.customers),
        located=int(is_located(partition.customers).sum()),
        billed=bills.loc[month_of(bills["end"].to_numpy() - 1) < months.stop, "customer"].nunique(),
    )
    return survey(visible, months), census


def labelled_visits(dataset: Dataset, until: Month | None, settings: Settings) -> pd.DataFrame:
    """The latest `train.max_examples` outcomes, gathered without holding all the others."""
    latest = pd.DataFrame()
    for visits in map(labelled, dataset.inspections_in_parts(settings.compute.partition_rows)):
        is_wanted = month_of(days_of(visits["inspected_on"])) <= (until or np.inf)
        latest = pd.concat([latest, visits[is_wanted]]).sort_values(["inspected_on", "customer_id"])
        latest = latest.tail(settings.train.max_examples)
    return latest


def load_examples(
    dataset: Dataset, spec: InputSpec, until: Month | None, settings: Settings, run: Mapper
) -> Examples:
    visits = labelled_visits(dataset, until, settings)
    if visits.empty or not dataset.has("readings"):
        raise TooFewLabelsError(
            "There are no inspection outcomes with readings to learn from"
            + (f" up to {until}." if until else "."),
            "Ingest both. Until then, 'metersift score' gives an uncalibrated queue.",
        )
    first, last = (Month.of(day) for day in visits["inspected_on"].iloc[[0, -1]])
    panel = Panel.surveyed(dataset, spec, range(first, last + 1), settings, run)
    bucket = buckets_of(pd.Index(visits["customer_id"]))
    shares = [
        (each, visits[(bucket >= each.start) & (bucket < each.stop)]) for each in panel.partitions
    ]
    work = partial(_examples, replace(panel, partitions=[]))
    return joined(list(run("build examples", work, [share for share in shares if len(share[1])])))


def _examples(panel: Panel, share: tuple[range, pd.DataFrame]) -> Examples:
    buckets, visits = share
    return examples_of(panel.dataset.partition(buckets), panel.context, visits, panel.spec)
