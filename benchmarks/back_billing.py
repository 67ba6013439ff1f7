"""Each way of back-billing against what simulated customers really stole."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import SETTINGS, print_heading, print_row
from metersift.cases.back_billing import Account, Claim, back_billing
from metersift.cases.billed_days import BilledDays
from metersift.cases.references import most_alike, similar_use
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.simulation.utility import Utility

CUSTOMERS = 20_000
# The margins and ranges were chosen on seeds 101 to 104.
SEEDS = (7, 8, 9, 10)
MONTHS = Month.parse("2022-01").through(Month.parse("2025-06"))
WAITS = {"The default, 4 months after the visit": 4, "The default, on the day of the visit": 0}


def frauds_of(seed: int) -> Iterator[tuple[Account, pd.DataFrame, pd.Timestamp, float]]:
    """Each customer's first fraud, with its bills, its day and the kWh stolen within the limit."""
    utility = Utility(CUSTOMERS, MONTHS, seed)
    visits = utility.past_inspections(MONTHS)
    readings, customers = utility.readings(), utility.customers
    frauds = visits[visits["outcome"] == "fraud"].drop_duplicates("customer_id")
    frauds = frauds[frauds["inspected_on"].map(Month.of).between(MONTHS[18], MONTHS[-7])]
    stolen = utility.stolen().set_index(["customer_id", "month"])["stolen_kwh"]
    similar = {}
    for kind, members in customers.groupby("property_type"):
        ids, shared = most_alike(members[:1], customers)
        bills = readings[readings["customer_id"].isin(ids)]
        similar[kind] = similar_use(ledger_of(bills), shared, MONTHS).kwh_a_day

    readings = readings[readings["customer_id"].isin(frauds["customer_id"])]
    for fraud in frauds.merge(customers).itertuples():
        limit = fraud.inspected_on - pd.DateOffset(months=SETTINGS.case.look_back_months)
        days = pd.date_range(limit, fraud.inspected_on, inclusive="left")
        months = [(fraud.customer_id, month) for month in days.strftime("%Y-%m")]
        bills = readings[readings["customer_id"] == fraud.customer_id]
        account = Account(
            BilledDays.of(ledger_of(bills).bills),
            visits[visits["customer_id"] == fraud.customer_id],
            similar[fraud.property_type],
            lambda days: [""] * len(days),
        )
        yield (
            account,
            bills,
            fraud.inspected_on,
            (stolen.reindex(months) / days.days_in_month).sum(),
        )


def claims_of(
    account: Account, bills: pd.DataFrame, visited: pd.Timestamp
) -> dict[str, Claim | None]:
    """The default with every bill, then with those known sooner, then each method by its name."""

    def default(account: Account) -> Claim | None:
        billing = back_billing(account, visited.date(), SETTINGS.case, 1)
        return billing.claims[billing.tried[-1]]

    claims = {"The default, 6 months or more after": default(account)}
    for name, months in WAITS.items():
        known = bills[bills["period_end"] <= visited + pd.DateOffset(months=months)]
        claims[name] = default(replace(account, days=BilledDays.of(ledger_of(known).bills)))
    by_name = SETTINGS.case.model_copy(update={"method": "seasonal"})
    methods = back_billing(account, visited.date(), by_name, 1).claims
    return claims | {
        str(name): each for name, each in methods.items() if name != "contracted_power"
    }


def errors_of(seed: int) -> Iterator[dict[str, object]]:
    for account, bills, visited, stolen in frauds_of(seed):
        for method, claim in claims_of(account, bills, visited).items() if stolen else ():
            ends = [bound.kwh for bound in claim.bounds] if claim else []
            yield {
                "seed": seed,
                "method": method,
                "stolen": stolen,
                "billed": claim.unbilled_kwh if claim else np.nan,
                "is_in_range": bool(ends) and ends[0] <= stolen <= ends[1],
            }


def print_errors(title: str, cases: pd.DataFrame, by: str) -> None:
    headings = ["Applies to", "Median error", "Over by a quarter", "In the range", "Billed/stolen"]
    print_heading(title, "Frauds", *headings)
    for name, group in cases.groupby(by, sort=False):
        billed = group.dropna(subset="billed")
        error = billed["billed"] / billed["stolen"] - 1
        shares = [len(billed) / len(group), error.abs().median(), (error >= 0.25).mean()]
        shares.append(billed["is_in_range"].mean())
        total = billed["billed"].sum() / billed["stolen"].sum()
        print_row(name, len(group), *(f"{each:.1%}" for each in shares), f"{total:.2f}")


if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[1:]] or SEEDS
    cases = pd.DataFrame(row for seed in seeds for row in errors_of(seed))
    print_errors("Method", cases, "method")
    print_errors("The default, by seed", cases[cases["method"] == cases["method"][0]], "seed")
