"""One partition's customers, scored, valued and judged for a visit."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import first_day_of, numbers, texts
from metersift.common.months import Month
from metersift.dispatch.eligibility import look_alike_flags, why_not_visited
from metersift.dispatch.selection import lottery_tickets, outlook, shortlist, valued
from metersift.evaluation.drift import Profile, add_profiles, profile_of
from metersift.features.inputs import Context, Partition, build_inputs, why_unscorable
from metersift.modelling.model import TheftModel
from metersift.settings import Settings
from metersift.settings.sections import QueueSettings

SCORE_COLUMNS = [
    "customer_id",
    "score",
    "probability",
    "excluded_because",
    "zone",
    "recoverable_kwh",
    "expected_kwh",
    "expected_value",
    "flags",
]


@dataclass(frozen=True)
class Candidates:
    """All that the queue needs from some customers. Its size does not grow with their number."""

    shortlist: pd.DataFrame
    outlook: pd.DataFrame
    counts: Counter[str]
    profile: Profile

    def add(self, other: "Candidates", settings: QueueSettings) -> "Candidates":
        return Candidates(
            shortlist(pd.concat([self.shortlist, other.shortlist], ignore_index=True), settings),
            outlook(pd.concat([self.outlook, other.outlook], ignore_index=True), settings),
            self.counts + other.counts,
            add_profiles(self.profile, other.profile),
        )


def known_ids(partition: Partition) -> pd.Series:
    listed = [partition.ledger.customer_ids, partition.records.ids]
    ids = listed[0].append([listed[1], pd.Index(partition.inspections["customer_id"])]).unique()
    return pd.Series(ids.sort_values(), dtype="str")


@dataclass(frozen=True)
class Scorer:
    model: TheftModel
    context: Context
    month: Month
    settings: Settings
    held_back: pd.DataFrame
    needs_location: bool

    def score(self, partition: Partition) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A row for every known customer, and the model's inputs for those that it could score."""
        queue, features = self.settings.queue, self.settings.features
        visible = partition.without(self.model.spec.exclude)
        ids = known_ids(visible)
        cutoff = np.full(len(ids), self.month + 1)
        inputs = self.model.conform(
            build_inputs(visible, self.context, ids, cutoff, self.model.spec)
        )
        unscorable = why_unscorable(inputs, features.fewest_months, features.stalest_months)
        inputs = inputs[unscorable.isna()]

        customers = partition.records.at(ids, first_day_of(cutoff)).assign(customer_id=ids)
        unvisited = why_not_visited(
            customers,
            partition.inspections,
            self.month,
            revisit_after_months=queue.revisit_after_months,
            held_back=self.held_back,
            skip_unvisited=queue.skip_unvisited,
            needs_location=self.needs_location,
        )
        score = self.model.decision_function(inputs)
        worth = valued(
            score, self.model.probability(score), self.model.energy.predict(inputs), queue
        )
        rows = pd.DataFrame(
            {
                "customer_id": ids,
                "excluded_because": unscorable.fillna(unvisited),
                "flags": look_alike_flags(inputs),
                "ticket": lottery_tickets(ids, self.month, queue.seed),
                **{name: texts(customers, name) for name in ("zone", "name", "address")},
                **{name: numbers(customers, name) for name in ("latitude", "longitude")},
            },
            index=ids.index,
        )
        return rows.join(pd.DataFrame(worth, inputs.index).astype(float)), inputs

    def candidates(self, rows: pd.DataFrame, inputs: pd.DataFrame) -> Candidates:
        counts = Counter(rows["excluded_because"].value_counts().to_dict())
        counts.update(customers=len(rows), scored=len(inputs))
        return Candidates(
            shortlist(rows, self.settings.queue).join(inputs),
            outlook(rows, self.settings.queue),
            counts,
            profile_of(inputs, rows.loc[inputs.index, "probability"].to_numpy()),
        )
