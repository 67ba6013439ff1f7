"""One partition's customers: scored, judged for a visit, and weighed against the balance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import first_day_of, texts
from metersift.common.months import Month
from metersift.evaluation.own_list import is_listed
from metersift.features.inputs import (
    Context,
    InputSpec,
    inputs_from_bills,
    why_unscorable,
    with_context_inputs,
)
from metersift.features.partition import Partition
from metersift.fieldwork import must_visit
from metersift.fieldwork.campaigns import SPARED_IN_A_SWEEP, SWEEP, Membership
from metersift.fieldwork.eligibility import first_of, look_alike_flags, reasons_not_to_visit
from metersift.fieldwork.rechecks import RECHECK, lone_clean_visits, rechecks_among
from metersift.fieldwork.relapses import relapses
from metersift.language import Language
from metersift.modelling.model import TheftModel
from metersift.modelling.weighing import log_odds
from metersift.ranking.estimates import Estimator
from metersift.ranking.selection import lottery_tickets
from metersift.settings import Settings

# What the shares add to a customer's row, for scores.parquet and for the reason.
AREA_COLUMNS = ["area", "accountable_kwh"]
_FOR_THE_REASON = ["area_kwh", "evidence"]


def billed_inputs(partition: Partition, month: Month, spec: InputSpec) -> pd.DataFrame:
    """`inputs_from_bills` at the month's end, with the id, for everyone whom any table names."""
    named = [partition.inspections["customer_id"], partition.events["customer_id"]]
    ids = partition.ledger.customer_ids.append([partition.records.ids, *map(pd.Index, named)])
    ids = pd.Series(ids.unique().sort_values(), dtype="str")
    inputs = inputs_from_bills(partition, ids, np.full(len(ids), month + 1), spec)
    return inputs.assign(customer_id=ids)


@dataclass(frozen=True)
class ScoredPartition:
    """Three frames on one index: `rows` and `customers` for all, `inputs` also for the unscored."""

    rows: pd.DataFrame
    customers: pd.DataFrame
    inputs: pd.DataFrame


@dataclass(frozen=True)
class Scorer:
    estimator: Estimator
    context: Context
    month: Month
    settings: Settings
    exclusions: pd.DataFrame
    needs_location: bool
    membership: Membership | None = None
    pilot_list: pd.DataFrame | None = None

    @property
    def model(self) -> TheftModel:
        return self.estimator.model

    @property
    def is_sweep(self) -> bool:
        return self.membership is not None and self.membership.is_sweep

    def score(self, partition: Partition, billed: pd.DataFrame) -> ScoredPartition:
        """A row for everyone in `billed`, from `billed_inputs`. The partition needs no readings."""
        features, ids = self.settings.features, billed["customer_id"]
        visible = partition.without(self.model.spec.exclude)
        inputs = self.model.with_older_months(
            with_context_inputs(billed, visible, self.context, ids)
        )
        own_window = self.model.conform(inputs)
        unscorable = why_unscorable(own_window, features.fewest_months, features.stalest_months)
        scorable = inputs[unscorable.isna()]
        score = self.model.decision_function(scorable)
        estimates = {
            "score": score,
            "probability": self.model.probability(score),
            "recoverable_kwh": self.model.energy.predict(own_window[unscorable.isna()]),
        }

        cutoff_day = first_day_of(np.full(len(ids), self.month + 1))
        customers = partition.records.at(ids, cutoff_day).assign(customer_id=ids)
        queue, visits = self.settings.queue, partition.inspections
        excluded = reasons_not_to_visit(
            customers, visits, self.month, self.exclusions, queue, self.needs_location
        )
        if self.is_sweep:
            excluded = excluded[SPARED_IN_A_SWEEP]
        is_callable = ~excluded.drop(columns=list(must_visit.WAIVED), errors="ignore").any(axis=1)
        event = self.open_events(partition)["source"].reindex(ids).set_axis(ids.index)
        was_clean = ids.isin(self.clean_visits(partition).index) & unscorable.isna()
        rows = pd.DataFrame(
            {
                "customer_id": ids,
                "excluded_because": unscorable.fillna(first_of(excluded)),
                "called_for": self._calls(partition, ids, scorable, event).where(is_callable),
                "has_event": event.notna(),
                "may_be_rechecked": was_clean & is_callable & (not self.is_sweep),
                "is_member": self.membership.holds(customers) if self.membership else True,
                "is_on_pilot_list": self.pilot_list is not None and is_listed(ids, self.pilot_list),
                "flags": look_alike_flags(scorable),
                "ticket": lottery_tickets(ids, self.month, queue.seed),
                "zone": texts(customers, "zone"),
            },
            index=ids.index,
        )
        rows = rows.join(pd.DataFrame(estimates, scorable.index).astype(float))
        return ScoredPartition(rows, customers, inputs)

    def clean_visits(self, partition: Partition) -> pd.DataFrame:
        rest_months = self.settings.queue.revisit_after_months
        return lone_clean_visits(partition.inspections, self.month, rest_months)

    def open_events(self, partition: Partition) -> pd.DataFrame:
        kinds = self.settings.queue.must_visit
        return must_visit.open_events(
            partition.events, partition.inspections, self.exclusions, self.month, kinds
        )

    def open_relapses(
        self,
        partition: Partition,
        ids: pd.Series,
        inputs: pd.DataFrame,
        language: Language | None = None,
    ) -> pd.DataFrame:
        """The relapses that no visit or queue has answered, by customer id.

        `ids` has the index of `inputs`, or more. Given a language, each has a `reason`.
        """
        rows = inputs if self.settings.queue.revisit_relapses else inputs[:0]
        found = relapses(partition.inspections, ids[rows.index], rows, language)
        # The queue that led to the fraud must not count as having answered its relapse.
        since = found["found_on"] + pd.Timedelta(days=31)
        is_open = must_visit.is_unanswered(
            found["customer_id"], since, partition.inspections, self.exclusions
        )
        return found[is_open].set_index("customer_id")

    def _calls(
        self, partition: Partition, ids: pd.Series, inputs: pd.DataFrame, event: pd.Series
    ) -> pd.Series:
        """What each customer must be visited for, or missing."""
        if self.is_sweep:
            return pd.Series(SWEEP, ids.index, "str")
        has_relapsed = ids.isin(self.open_relapses(partition, ids, inputs).index)
        calls = event.mask(event.isna() & has_relapsed, must_visit.RELAPSE)
        return calls.mask(ids.isin(rechecks_among(self.exclusions).index), RECHECK)


def with_balance(rows: pd.DataFrame, shares: pd.DataFrame) -> pd.DataFrame:
    """The rows with the opinion and evidence of `share_out`'s shares, which have their index."""
    before, after = (log_odds(shares[name].to_numpy(float)) for name in ("prior", "chance"))
    added = shares[AREA_COLUMNS + _FOR_THE_REASON].astype({"area": "str", "evidence": "str"})
    return rows.assign(by_share=pd.Series(after - before, shares.index)).join(added)
