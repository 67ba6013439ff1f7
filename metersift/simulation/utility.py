"""A simulated utility that bills its customers and answers visits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, first_day_of
from metersift.common.months import Month
from metersift.simulation import office, population
from metersift.simulation.billing import EXPORT_PER_KWH_BILLED, Billing
from metersift.simulation.grid import Grid

DISTRICT_CUSTOMERS = 50_000
INSPECTED_A_MONTH = 0.02
_FIRST_INSPECTED_MONTH = 6
_HIDDEN = ["risk", "kwh_per_day", "season"]
_STREAMS = ("grid", "events", "accounts", "cases")


class Utility:
    """One district of customers. A visit that finds theft ends it, at least for a while."""

    def __init__(self, customers: int, months: list[Month], seed: int, first: int = 0) -> None:
        self.months, self._seed = months, [seed, first]
        self._rng = rng = np.random.default_rng(self._seed)
        people = population.draw_customers(first, customers, rng)
        span = len(months)
        chance = population.THEFT_RATE * people["risk"].to_numpy() * (0.5 + span / 48)
        steals = rng.random(customers) < chance
        theft = population.draw_kinds(population.THEFTS, customers, rng)
        self._theft = np.where(steals, theft, "none")
        self._theft_since = np.where(self._theft == "hidden", -12, rng.integers(1, span, customers))
        self._change = population.draw_kinds(population.CHANGES, customers, rng)
        self._change_since = rng.integers(1, span, customers)
        self._use = population.true_use(
            people, np.array(months), self._change, self._change_since, rng
        )
        self._share = population.metered_share(self._theft, self._theft_since, span, rng)
        has_changed = np.arange(span) >= self._change_since[:, None]
        self._is_stuck = (self._change == "fault")[:, None] & has_changed
        # Only every other solar home sends energy back.
        sends_back = (self._change == "solar") & (np.arange(customers) % 2 == 0)
        self._is_exporting = sends_back[:, None] & has_changed
        self._billing = Billing(people["customer_id"], months, steals, rng)
        self._days = self._billing.days_connected()

        usual_use, district = people["kwh_per_day"].to_numpy(), first // DISTRICT_CUSTOMERS
        self._grid = Grid(people, usual_use, months, district, self._stream("grid"))
        self.customers = people.drop(columns=_HIDDEN).assign(feeder=self._grid.feeders)
        self._accounts_rng = self._stream("accounts")

    def _stream(self, name: str) -> np.random.Generator:
        """Draws of its own for each part, so that a change to one leaves the others as they are."""
        return np.random.default_rng([*self._seed, 1 + _STREAMS.index(name)])

    def _metered(self) -> Array:
        return np.where(self._is_stuck, 0, self._use * self._share)

    def readings(self) -> pd.DataFrame:
        """Every bill as first issued. Those read before a visit are never changed by it."""
        return self._billing.bills(self._metered(), self._is_exporting)

    def supply(self) -> pd.DataFrame:
        exported = EXPORT_PER_KWH_BILLED * self._metered() * self._is_exporting
        return self._grid.supply((self._use - exported) * self._days)

    def events(self) -> pd.DataFrame:
        ids, is_stealing = self.customers["customer_id"], self._share < 1
        rng = self._stream("events")
        return office.draw_events(ids, self.months, is_stealing, self._billing, rng)

    def tables(self, visits: pd.DataFrame, back_billing: bool = False) -> dict[str, pd.DataFrame]:
        """The six input tables, after these visits, which are in the order that they were made.

        With `back_billing`, found frauds add reissued bills and changed records, which alone have
        a `known_on`.
        """
        customers, readings = self.customers, self.readings()
        if back_billing:
            cases = self._cases(visits)
            changed = office.changed_records(customers, cases)
            reissued = office.reissued_bills(readings, cases)
            customers = pd.concat([customers, changed], ignore_index=True)
            readings = pd.concat([readings, reissued], ignore_index=True)
        return {
            "customers": customers,
            "readings": readings,
            "inspections": visits,
            "network": self._grid.network(),
            "supply": self.supply(),
            "events": self.events(),
        }

    def _cases(self, visits: pd.DataFrame) -> pd.DataFrame:
        """The found frauds that the office has posted by the end of the last month."""
        cases = office.case_files(visits.reset_index(drop=True), self._stream("cases"))
        began = self.months[0] + self._theft_since[self._rows(cases["customer_id"])]
        cases["began_on"] = first_day_of(began).astype("datetime64[D]")
        return cases[cases["known_on"] < pd.Timestamp(self.months[-1].shifted(1).first_day)]

    def _rows(self, customer_ids: pd.Series) -> Array:
        rows = pd.Index(self.customers["customer_id"]).get_indexer(customer_ids)
        if (rows < 0).any():
            raise KeyError(f"No simulated customer is {customer_ids[rows < 0].iloc[0]}.")
        return rows

    def visit(self, customer_ids: pd.Series, month: Month) -> pd.DataFrame:
        """Send crews. They miss some theft, and sometimes find nobody at home."""
        rng, at = self._rng, month - self.months[0]
        rows = self._rows(customer_ids)
        year = slice(max(at - 11, 0), at + 1)
        stolen_kwh = (self._use[rows, year] * (1 - self._share[rows, year])).sum(axis=1) * 30.4
        is_stealing = (self._share[rows, max(at - 2, 0) : at + 1] < 1).any(axis=1)
        outcome = np.select(
            [
                rng.random(len(rows)) < 0.07,
                is_stealing & (rng.random(len(rows)) < 0.88),
                self._is_stuck[rows, at],
            ],
            ["no_access", "fraud", "fault"],
            "clean",
        )
        caught = rows[outcome == "fraud"]
        pause = np.where(rng.random(len(caught)) < 0.25, rng.integers(6, 18, len(caught)), 10**4)
        elapsed = np.arange(len(self.months)) - at
        is_paused = (elapsed > 0) & (elapsed <= pause[:, None])
        self._share[caught] = np.where(is_paused, 1, self._share[caught])
        self._is_stuck[rows[outcome == "fault"], at + 1 :] = False
        recovered = np.round(stolen_kwh * rng.lognormal(0, 0.25, len(rows)))
        recovered = np.where(outcome == "fraud", recovered, np.nan)
        days_in = rng.integers(0, 28, len(rows)).astype("timedelta64[D]")
        visits = pd.DataFrame(
            {
                "customer_id": customer_ids.array,
                "inspected_on": np.datetime64(month.first_day) + days_in,
                "outcome": outcome,
                "is_confirmed": rng.random(len(rows)) < 0.8,
                "recovered_kwh": recovered,
            }
        )
        return visits.join(office.costs_and_payments(outcome, recovered, self._accounts_rng))

    def past_inspections(self, months: list[Month]) -> pd.DataFrame:
        """Visits as a utility picks them unaided: by falls in use, by tip-offs, and by habit."""
        visits = [self.visit(self.customers["customer_id"][:0], months[0])]
        habit = 1.0 + self.customers["zone"].isin(["Centre", "South"]).to_numpy()
        for month in months[_FIRST_INSPECTED_MONTH:]:
            at, metered = month - self.months[0], self._metered()
            recent, before = metered[:, at - 3 : at], metered[:, max(at - 12, 0) : at - 3]
            has_fallen = recent.mean(axis=1) < 0.5 * before.mean(axis=1)
            is_tipped = (self._share[:, at] < 1) & (self._rng.random(len(habit)) < 0.08)
            chance = habit * (1 + 2 * has_fallen + 5 * is_tipped)
            count = round(INSPECTED_A_MONTH * len(chance))
            rows = self._rng.choice(len(chance), count, replace=False, p=chance / chance.sum())
            visits.append(self.visit(self.customers["customer_id"].iloc[rows], month))
        return pd.concat(visits, ignore_index=True)

    def truth(self) -> pd.DataFrame:
        """What no model may see."""
        return pd.DataFrame(
            {
                "customer_id": self.customers["customer_id"],
                "theft": self._theft,
                "is_stealing": (self._share[:, -3:] < 1).any(axis=1),
                "stolen_kwh_last_year": (self._use * (1 - self._share))[:, -12:].sum(axis=1) * 30.4,
                "innocent_change": self._change,
                "true_transformer": self._grid.true_transformers,
            }
        )

    def stolen(self) -> pd.DataFrame:
        """The truth by month: `customer_id`, `month` and `stolen_kwh`, where any was stolen."""
        kwh = self._stolen_kwh()
        customer, month = np.nonzero(kwh)
        return pd.DataFrame(
            {
                "customer_id": self.customers["customer_id"].array.take(customer),
                "month": pd.Index(map(str, self.months)).take(month),
                "stolen_kwh": kwh[customer, month],
            }
        )

    def area_truth(self) -> pd.DataFrame:
        missed_kwh = self._use * self._share * self._is_stuck * self._days
        return self._grid.truth(self._stolen_kwh(), missed_kwh)

    def _stolen_kwh(self) -> Array:
        return self._use * (1 - self._share) * self._days


def districts(
    customers: int, months: int, last: Month, seed: int, back_billing: bool = False
) -> Iterator[dict[str, pd.DataFrame]]:
    """The input tables and the truth, a district at a time. `months` is months of bills."""
    span = last.shifted(-months).through(last)
    for first in range(0, customers, DISTRICT_CUSTOMERS):
        utility = Utility(min(DISTRICT_CUSTOMERS, customers - first), span, seed, first)
        tables = utility.tables(utility.past_inspections(span), back_billing)
        yield {**tables, "truth": utility.truth()}
