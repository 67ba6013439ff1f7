"""From scored customers to the month's visits."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from metersift.common.errors import MetersiftError
from metersift.fieldwork.eligibility import EXCLUSIONS
from metersift.pipelines.queue.listing import Listing, listing_of
from metersift.pipelines.queue.ranking import Candidates, rank_customers
from metersift.pipelines.queue.scoring import Scored
from metersift.quality.suites import table_findings
from metersift.ranking.selection import Pilot, Plan, select
from metersift.routing.routes import with_routes

_CHECKED = ["rank", "customer_id", "score", "probability", "expected_kwh", "reasons"]


@dataclass(frozen=True)
class Planned:
    plan: Plan
    candidates: Candidates
    listing: Listing

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        """All that the queue's pages show of customers."""
        listing = self.listing
        of_the_listed = {"bills": listing.bills, "visits": listing.visits, "events": listing.events}
        return {**vars(self.plan), "outlook": self.candidates.outlook, **of_the_listed}


def plan_visits(scored: Scored, earlier_stops: pd.DataFrame) -> Planned:
    """Chooses the visits, words their reasons, and routes them around the crews' earlier stops."""
    scorer, candidates = scored.scorer, rank_customers(scored)
    settings = scorer.settings
    pilot = None if scorer.pilot_list is None else Pilot(scorer.pilot_list, scorer.month)
    plan = select(candidates.shortlist, settings.queue, pilot)
    if plan.queue.empty:
        raise _nobody_to_visit(candidates.counts)
    listing = listing_of(scorer, scored.population.bills, plan.listed)
    plan = with_routes(
        plan.joined(listing.details), settings.field, settings.queue.seed, earlier_stops
    )
    return Planned(plan, candidates, listing)


def _nobody_to_visit(counts: Counter[str]) -> MetersiftError:
    why = ", ".join(f"{counts[code]:,} {code}" for code in EXCLUSIONS if counts[code])
    return MetersiftError(
        f"No customer can be visited, so no queue is published ({why or 'zone quotas are 0'}).",
        "Check the data and the queue settings.",
    )


def validate_queue(planned: Planned) -> None:
    queue = planned.plan.queue
    # An event calls for a visit even to a customer whose bills are too few to score.
    is_excused = queue["score"].isna() & queue["called_for"].notna()
    checked = queue[_CHECKED].assign(score=queue["score"].mask(is_excused, 0))
    if findings := table_findings("queue", checked):
        raise MetersiftError(
            f"The queue failed its checks and is not published: {' '.join(map(str, findings))}",
            "Score with another model version, and report this as a fault.",
        )
