"""Twelve simulated months of queue, visits, feedback and retraining, under four policies."""

import numpy as np
import pandas as pd

from benchmarks.harness import SETTINGS, examples_in, on_two_threads, print_heading, print_row
from metersift.common.months import Month
from metersift.dispatch.scoring import Scorer
from metersift.dispatch.selection import select
from metersift.evaluation.baselines import drop_rule
from metersift.evaluation.examples import labelled
from metersift.features.inputs import Partition, context_of, context_share
from metersift.modelling.training import train
from metersift.settings.recipes import load_recipe
from metersift.simulation.utility import Utility

CUSTOMERS, CAPACITY, SEEDS = 20_000, 100, (0, 1, 2)
MONTHS = Month.parse("2022-01").through(Month.parse("2025-07"))
POLICIES = {
    "value": "metersift, by value",
    "probability": "metersift, by probability",
    "drop_rule": "The drop rule",
    "random": "Random visits",
}
NOBODY = pd.DataFrame({"list": [], "customer_id": []}, dtype="str")


def campaign(policy: str, seed: int) -> pd.DataFrame:
    """Every policy starts from the same utility and history, and obeys the same exclusions."""
    is_model = policy in ("value", "probability")
    queue = {"rank_by": policy} if is_model else {"random_share": float(policy == "random")}
    settings = SETTINGS.changed({"queue": {"capacity": CAPACITY, "seed": seed, **queue}})
    utility = Utility(CUSTOMERS, MONTHS, seed)
    visits = [utility.past_inspections(MONTHS[:-12])]
    for number, month in enumerate(MONTHS[-13:-1]):
        readings = utility.readings()
        readings = readings[readings["period_end"] <= pd.Timestamp(month.shifted(1).first_day)]
        known = Partition(readings, utility.customers, pd.concat(visits, ignore_index=True))
        if number == 0 or (is_model and number % settings.train.retrain_every_months == 0):
            model = train(load_recipe("default"), examples_in(known), settings).model
        months = model.spec.months(month + 1, month + 1)
        scorer = Scorer(
            model, context_of([context_share(known, months)], months), month, settings, NOBODY, True
        )
        rows, inputs = scorer.score(known)
        if policy == "drop_rule":
            rows = rows.assign(is_likely=True, merit=pd.Series(drop_rule(inputs), inputs.index))
        visits.append(
            utility.visit(select(rows, settings.queue).queue["customer_id"], month.shifted(1))
        )
    return pd.concat(visits[1:])


def main() -> None:
    runs = [(policy, seed) for policy in POLICIES for seed in SEEDS]
    found = dict(zip(runs, on_two_threads("", lambda run: campaign(*run), runs), strict=True))
    kwh = {
        p: np.array([found[p, s]["recovered_kwh"].fillna(0).mean() for s in SEEDS])
        for p in POLICIES
    }
    print_heading(
        "Policy", "kWh recovered a visit", "Range over seeds", "Times the drop rule", "Hit rate"
    )
    for policy, title in POLICIES.items():
        reached = labelled(pd.concat(found[policy, seed] for seed in SEEDS))
        print_row(
            title,
            f"{kwh[policy].mean():,.0f}",
            f"{kwh[policy].min():,.0f} to {kwh[policy].max():,.0f}",
            f"{kwh[policy].mean() / kwh['drop_rule'].mean():.1f}",
            f"{(reached['outcome'] == 'fraud').mean():.2f}",
        )


if __name__ == "__main__":
    main()
