"""The pilot's error rate, and back-billing and relapses against the simulator's truth."""

import numpy as np
import pandas as pd

from benchmarks.harness import SETTINGS, SPEC, print_heading, print_row
from metersift.cases.back_billing import Account, back_billing
from metersift.cases.billed_days import BilledDays
from metersift.cases.references import most_alike, similar_use
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.consumption.periods import periods_of
from metersift.features.inputs import build_inputs, context_of, context_share
from metersift.features.partition import Partition
from metersift.fieldwork.relapses import relapses
from metersift.ranking.pilot import pilot_visits
from metersift.results.pilot import verdict_from_counts, visits_needed
from metersift.simulation.utility import Utility

CUSTOMERS, SEED = 20_000, 7
MONTHS = Month.parse("2022-01").through(Month.parse("2025-06"))
PILOTS, LOOKS, VISITS_AN_ARM, LIFT = 1000, 24, 100, 1.5


def pilot_errors() -> None:
    """Someone looks every month for two years, and stops at the first verdict."""
    rng = np.random.default_rng(SEED)
    print_heading("Hit rate of both", "A false winner", "The same, by a monthly z-test")
    visits = np.tile([VISITS_AN_ARM, VISITS_AN_ARM, 0], (LOOKS, 1))
    for rate in (0.03, 0.15, 0.4):
        frauds = rng.binomial(visits, rate, (PILOTS, *visits.shape))
        winners = pd.Series(_first_verdict(visits, each) for each in frauds)
        model, own_list, _ = frauds.cumsum(axis=1).T
        pooled = (model + own_list) / (2 * visits[:, :1].cumsum(axis=0))
        noise = np.sqrt((model + own_list) * (1 - pooled))
        by_z_test = (abs(model - own_list) > 1.96 * noise).any(axis=0).mean()
        print_row(
            f"{rate:.0%}", f"{winners.isin(['model', 'list']).mean():.1%}", f"{by_z_test:.1%}"
        )

    print_heading("The list's hit rate", "Lift", "Visits stated", "The model wins by then")
    for rate, lift in ((0.05, 2), (0.1, 1.5), (0.1, 2), (0.2, 1.5)):
        needed = visits_needed(rate, lift)
        months, rest = divmod(needed // 2, VISITS_AN_ARM)
        visits = np.outer([VISITS_AN_ARM] * months + [rest], [1, 1, 0])
        frauds = rng.binomial(visits, [rate * lift, rate, 0], (PILOTS, *visits.shape))
        winners = pd.Series(_first_verdict(visits, each, lift) for each in frauds)
        print_row(f"{rate:.0%}", lift, f"{needed:,}", f"{(winners == 'model').mean():.0%}")


def _first_verdict(visits: np.ndarray, frauds: np.ndarray, lift: float = LIFT) -> str:
    for months in range(1, len(visits) + 1):
        winner = verdict_from_counts(visits[:months], frauds[:months], lift).winner
        if winner != "undecided":
            break
    return winner


def pilot_errors_with_shared_picks(pilots: int = 200, months: int = 6) -> None:
    """Through the real split, between two equally good rankings that often pick the same people."""
    rng = np.random.default_rng(SEED)
    candidates = pd.DataFrame({"customer_id": np.arange(1, 1001).astype(str)})
    winners, shared = [], []
    for _ in range(pilots):
        counts = []
        for month in MONTHS[:months]:
            risk = rng.normal(size=len(candidates))
            by_model, by_list = risk + rng.normal(0, 0.7, (2, len(risk)))
            rows = candidates.assign(is_fraud=risk + rng.normal(size=len(risk)) > 2)
            own_list = candidates.assign(rank=-by_list)
            chosen = pilot_visits(rows.iloc[np.argsort(-by_model)], own_list, 200, month, SEED)
            arms = chosen.groupby("pilot_arm")["is_fraud"].agg(["size", "sum"])
            counts.append(arms.loc[["model", "list", "both"]].to_numpy().T)
        visits, frauds = np.stack(counts, axis=1)
        winners.append(_first_verdict(visits, frauds))
        shared.append(visits[:, 2].sum() / visits.sum())
    print_heading("Visits that both picked", "A false winner")
    print_row(f"{np.mean(shared):.0%}", f"{pd.Series(winners).isin(['model', 'list']).mean():.1%}")


def back_billing_errors(utility: Utility, partition: Partition) -> None:
    """Against all that was stolen within the look-back limit, for each customer's first fraud."""
    customers, inspections = partition.customers.set_index("customer_id"), partition.inspections
    frauds = inspections[inspections["outcome"] == "fraud"].drop_duplicates("customer_id")
    frauds = frauds[frauds["inspected_on"].map(Month.of).between(MONTHS[18], MONTHS[-7])]
    stolen = utility.stolen().set_index(["customer_id", "month"])["stolen_kwh"]
    similar = {}
    for kind, members in partition.customers.groupby("property_type"):
        ids, shared = most_alike(members[:1], partition.customers)
        bills = partition.readings[partition.readings["customer_id"].isin(ids)]
        similar[kind] = similar_use(ledger_of(bills), shared, MONTHS).kwh_a_day

    rows = []
    for customer_id, visited in frauds.set_index("customer_id")["inspected_on"].items():
        bills = partition.readings[partition.readings["customer_id"] == customer_id]
        account = Account(
            BilledDays.of(periods_of(ledger_of(bills).bills).rows),
            inspections[inspections["customer_id"] == customer_id],
            similar[customers.loc[customer_id, "property_type"]],
            lambda days: [""] * len(days),
        )
        claims = back_billing(account, visited.date(), SETTINGS.case, 1).claims
        limit = visited - pd.DateOffset(months=SETTINGS.case.look_back_months)
        days = pd.date_range(limit, visited, inclusive="left")
        months = [(customer_id, month) for month in days.strftime("%Y-%m")]
        by_day = stolen.reindex(months) / days.days_in_month
        claimed = {name: each.unbilled_kwh if each else np.nan for name, each in claims.items()}
        rows.append({"truth": by_day.sum(), **claimed})

    cases = pd.DataFrame(rows).query("truth > 0")
    truth = cases.pop("truth")
    headings = ["Applies to", "Median error", "Over by a quarter", "Billed / stolen"]
    print_heading(f"Method, on {len(cases)} frauds", *headings)
    for method, claimed in cases.items():
        error = (claimed / truth - 1).dropna()
        figures = [len(error) / len(cases), error.abs().median(), (error > 0.25).mean()]
        total = claimed.sum() / truth[error.index].sum()
        print_row(method, *(f"{each:.0%}" for each in figures), f"{total:.2f}")


def relapse_hits(bills: str, utility: Utility, partition: Partition) -> None:
    reached = partition.inspections.query("outcome != 'no_access'")
    latest = reached.sort_values("inspected_on").drop_duplicates("customer_id", keep="last")
    is_old_enough = latest["inspected_on"].map(Month.of).between(MONTHS[-24], MONTHS[-6])
    ids = latest.loc[is_old_enough & (latest["outcome"] == "fraud"), "customer_id"]
    cutoff = np.full(len(ids), MONTHS[-1] + 1)
    months = SPEC.months(cutoff[0], cutoff[0])
    context = context_of([context_share(partition, months)], months)
    inputs = build_inputs(partition, context, ids, cutoff, SPEC)
    is_named = ids.index.isin(relapses(partition.inspections, ids, inputs).index)
    steals = utility.truth().set_index("customer_id").loc[ids, "is_stealing"].to_numpy()
    print_row(bills, len(ids), steals.sum(), is_named.sum(), (steals & is_named).sum())


def against_the_truth() -> None:
    utility = Utility(CUSTOMERS, MONTHS, SEED)
    visits = utility.past_inspections(MONTHS)
    partition = Partition(utility.readings(), utility.customers, visits)
    back_billing_errors(utility, partition)
    print_heading("Bills", "Past frauds", "Stealing again", "Named", "Of those, stealing")
    relapse_hits("As first issued", utility, partition)
    reissued = utility.tables(visits, back_billing=True)["readings"]
    relapse_hits("Reissued", utility, Partition(reissued, utility.customers, visits))


if __name__ == "__main__":
    pilot_errors()
    pilot_errors_with_shared_picks()
    against_the_truth()
