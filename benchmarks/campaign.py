"""Two simulated years of queue, visits, back-billing and retraining, under three policies."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from benchmarks.harness import SETTINGS, examples_in, print_heading, print_row
from metersift.common.months import Month
from metersift.evaluation.baselines import drop_rule
from metersift.evaluation.promotion import Decision, decide
from metersift.features.inputs import context_of, context_share, with_context_inputs
from metersift.features.inspections import labelled
from metersift.features.partition import Partition
from metersift.features.signals import kinds_among
from metersift.modelling.assessment import assess, challenger_of, head_to_head
from metersift.modelling.day_one import SAMPLE_CUSTOMERS
from metersift.modelling.model import TheftModel
from metersift.modelling.training import train
from metersift.pipelines.queue.track_record import no_track_record
from metersift.ranking.estimates import estimator_of
from metersift.ranking.scoring import Scorer, billed_inputs
from metersift.ranking.selection import select, valued
from metersift.settings.recipes import load_recipe
from metersift.simulation.utility import Utility

CUSTOMERS, CAPACITY, SEEDS = 10_000, 50, (0, 1, 2)
MONTHS = Month.parse("2022-01").through(Month.parse("2025-07"))
HISTORY, QUEUED = MONTHS[:-24], MONTHS[-25:-1]
POLICIES = {
    "retrained": "metersift, retrained",
    "never": "metersift, never retrained",
    "drop_rule": "The drop rule",
}
NOBODY = pd.DataFrame({"list": [], "customer_id": []}, dtype="str").assign(answers_until=pd.NaT)


@dataclass(frozen=True)
class Trained:
    model: TheftModel
    alarms: list[str]
    decision: Decision


@dataclass
class Campaign:
    """`visits` are those of the queues, each with the probability that its queue gave."""

    visits: pd.DataFrame = field(default_factory=pd.DataFrame)
    routine: list[Decision] = field(default_factory=list)
    spoiled: dict[str, Decision] = field(default_factory=dict)


def known_by(month: Month, utility: Utility, visits: pd.DataFrame) -> Partition:
    """All that the office has posted by the month's end, reissued bills and changed records too."""
    tables = utility.tables(visits, back_billing=True)
    readings, customers, events = (tables[name] for name in ("readings", "customers", "events"))
    end = pd.Timestamp(month.shifted(1).first_day)
    return Partition(
        readings[readings["known_on"].fillna(readings["period_end"]) <= end],
        customers[~(customers["known_on"] > end)],
        visits,
        events[events["occurred_on"] < end],
    )


def trained(known: Partition, champion: Trained | None) -> Trained:
    examples = examples_in(known)
    training = train(load_recipe("default"), examples, SETTINGS)
    assessment = assess(training)
    played = champion and head_to_head(training, champion.model, 1, examples, champion.alarms)
    challenger = challenger_of(training, assessment)
    decision = decide(challenger, played, SETTINGS.train.promotion_tolerance)
    return Trained(training.model, list(challenger.alarms), decision)


def queue_of(known: Partition, model: TheftModel, month: Month, policy: str) -> pd.DataFrame:
    """Every policy obeys the same exclusions."""
    settings = SETTINGS.changed({"queue": {"capacity": CAPACITY}})
    if policy == "drop_rule":
        settings = settings.changed({"queue": {"random_share": 0, "revisit_relapses": False}})
    months = model.spec.months(month + 1, month + 1)
    context = context_of([context_share(known, months)], months)
    context = replace(context, event_kinds=kinds_among(model.typical))
    billed = billed_inputs(known, month, model.spec)
    sample = billed[:: len(billed) // SAMPLE_CUSTOMERS + 1]
    ids = sample.pop("customer_id")
    sample = model.conform(with_context_inputs(sample, known, context, ids))
    estimator = estimator_of(model, sample, None, no_track_record())
    scorer = Scorer(estimator, context, month, settings, NOBODY, needs_location=True)
    scored = scorer.score(known, billed)
    estimates = (
        scored.rows[name].to_numpy() for name in ("score", "probability", "recoverable_kwh")
    )
    rows = scored.rows.assign(is_second_look=False, **valued(*estimates, settings.queue))
    if policy == "drop_rule":
        rows = rows.assign(is_likely=True, merit=drop_rule(scored.inputs))
    return select(rows, settings.queue).queue


def spoiled(known: Partition, month: Month) -> dict[str, Partition]:
    """The same tables, with outcomes that an export has garbled."""
    visits = known.inspections
    outcome = visits["outcome"]
    is_last_year = visits["inspected_on"] >= pd.Timestamp(month.shifted(-11).first_day)

    def shuffled(rows: pd.Series) -> pd.Series:
        return rows.sample(frac=1, random_state=0).set_axis(rows.index)

    swapped = outcome.replace({"fraud": "clean", "clean": "fraud"})
    outcomes = {
        "A year of swapped outcomes": outcome.mask(is_last_year, swapped),
        "A year of shuffled outcomes": outcome.mask(is_last_year, shuffled(outcome[is_last_year])),
        "All outcomes shuffled": shuffled(outcome),
    }
    return {
        name: replace(known, inspections=visits.assign(outcome=each))
        for name, each in outcomes.items()
    }


def play(policy: str, seed: int, first: Trained) -> Campaign:
    utility, campaign, champions = Utility(CUSTOMERS, MONTHS, seed), Campaign(), [first]
    visits = utility.past_inspections(HISTORY)
    for number, month in enumerate(QUEUED):
        known = known_by(month, utility, visits)
        is_due = number > 0 and number % SETTINGS.train.retrain_every_months == 0
        if policy == "retrained" and is_due:
            challenger = trained(known, champions[-1])
            campaign.routine.append(challenger.decision)
            champions.append(challenger if challenger.decision.is_promoted else champions[-1])
        queue = queue_of(known, champions[-1].model, month, policy)
        found = utility.visit(queue["customer_id"], month.shifted(1))
        visits = pd.concat([visits, found], ignore_index=True)
        found = found.assign(probability=queue["probability"].array, year=1 + number // 12)
        campaign.visits = pd.concat([campaign.visits, found], ignore_index=True)
    if policy == "retrained":
        before_last_year = champions[len(champions) // 2]
        for name, garbled in spoiled(known, QUEUED[-1]).items():
            campaign.spoiled[name] = trained(garbled, before_last_year).decision
    return campaign


def first_model(seed: int) -> Trained:
    utility = Utility(CUSTOMERS, MONTHS, seed)
    return trained(known_by(QUEUED[0], utility, utility.past_inspections(HISTORY)), None)


def show_returns(campaigns: dict[str, list[Campaign]]) -> None:
    headings = ["kWh recovered a visit", "Range over seeds", "Second year", "Hit rate"]
    print_heading("Policy", *headings, "Frauds found", "Promised")
    for policy, title in POLICIES.items():
        by_seed = [each.visits.fillna({"recovered_kwh": 0}) for each in campaigns[policy]]
        kwh = np.array([visits["recovered_kwh"].mean() for visits in by_seed])
        visits = pd.concat(by_seed)
        reached = labelled(visits)
        is_fraud = reached["outcome"] == "fraud"
        print_row(
            title,
            f"{kwh.mean():,.0f}",
            f"{kwh.min():,.0f} to {kwh.max():,.0f}",
            f"{visits.loc[visits['year'] == 2, 'recovered_kwh'].mean():,.0f}",
            f"{is_fraud.mean():.2f}",
            f"{is_fraud.sum():,}",
            f"{reached['probability'].sum():,.0f}" if policy != "drop_rule" else "",
        )


def show_promotions(campaigns: list[Campaign]) -> None:
    decisions = {"Routine, every three months": [d for each in campaigns for d in each.routine]}
    for name in campaigns[0].spoiled:
        decisions[name] = [each.spoiled[name] for each in campaigns]
    print_heading("Retraining", "Promoted")
    for name, made in decisions.items():
        print_row(name, f"{sum(each.is_promoted for each in made)} of {len(made)}")
    print()
    for name, made in decisions.items():
        for refusal in (each for each in made if not each.is_promoted):
            print(f"{name}: {refusal.reason}")


def main() -> None:
    first = {seed: first_model(seed) for seed in SEEDS}
    campaigns = {policy: [play(policy, s, first[s]) for s in SEEDS] for policy in POLICIES}
    show_returns(campaigns)
    show_promotions(campaigns["retrained"])


if __name__ == "__main__":
    main()
