"""A simulated utility that bills its customers and answers visits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, first_day_of
from metersift.common.months import Month
from metersift.simulation import population

DISTRICT_CUSTOMERS = 50_000
INSPECTED_A_MONTH = 0.02
_FIRST_INSPECTED_MONTH = 6
_HIDDEN = ["risk", "kwh_per_day", "season"]


class Utility:
    """One district of customers. A visit that finds theft ends it, at least for a while."""

    def __init__(self, customers: int, months: list[Month], seed: int, first: int = 0) -> None:
        self.months = months
        self._rng = rng = np.random.default_rng([seed, first])
        people = population.draw_customers(first, customers, rng)
        self.customers = people.drop(columns=_HIDDEN)
        span = len(months)
        steals = rng.random(customers) < population.THEFT_RATE * people["risk"].to_numpy() * (
            0.5 + span / 48
        )
        self._theft = np.where(
            steals, population.draw_kinds(population.THEFTS, customers, rng), "none"
        )
        self._theft_since = np.where(self._theft == "hidden", -12, rng.integers(1, span, customers))
        self._change = population.draw_kinds(population.CHANGES, customers, rng)
        self._change_since = rng.integers(1, span, customers)
        self._use = population.true_use(
            people, np.array(months), self._change, self._change_since, rng
        )
        self._share = population.metered_share(self._theft, self._theft_since, span, rng)
        self._has_changed = np.arange(span) >= self._change_since[:, None]
        self._is_stuck = (self._change == "fault")[:, None] & self._has_changed
        self._read_day = rng.integers(2, 29, customers)
        cycle = rng.choice([-1, 0, 1], customers, p=[0.7, 0.15, 0.15])[:, None]
        joined = np.where(rng.random(customers) < 0.05, rng.integers(0, span, customers), 0)
        self._is_read = (cycle < 0) | (np.arange(span) % 2 == cycle)
        self._is_read &= np.arange(span) >= joined[:, None]
        self._is_estimated = rng.random((customers, span)) < np.where(steals, 0.05, 0.03)[:, None]
        self._meter_number = np.cumsum(rng.random((customers, span)) < 0.003, axis=1)
        payer = rng.normal(4.1, 0.8, customers) - 0.3 * steals
        self._rating = np.round(payer[:, None] + rng.normal(0, 0.5, (customers, span))).clip(0, 5)

    def _metered(self) -> Array:
        return np.where(self._is_stuck, 0, self._use * self._share)

    def readings(self) -> pd.DataFrame:
        """Every bill. Those read before a visit are never changed by it."""
        starts = first_day_of(np.arange(self.months[0], self.months[-1] + 2))
        metered = self._metered()
        register = np.cumsum(metered * np.diff(starts), axis=1)
        register = np.round(register - metered * (np.diff(starts) - self._read_day[:, None] + 1))
        last_month = np.full(len(metered), -1)
        billed_to, daily = np.zeros(len(metered)), metered[:, 0].copy()
        bills = []
        for month in range(len(self.months)):
            due = np.flatnonzero(self._is_read[:, month])
            opening = due[last_month[due] < 0]
            billed_to[opening] = register[opening, month]
            rows = due[last_month[due] >= 0]
            days = starts[month] - starts[last_month[rows]]
            is_estimated = self._is_estimated[rows, month]
            actual = register[rows, month] - billed_to[rows]
            kwh = np.where(is_estimated, np.round(0.8 * daily[rows] * days), actual)
            end = starts[month] + self._read_day[rows] - 1
            bills.append((rows, np.full(len(rows), month), end - days, end, kwh, is_estimated))
            billed_to[rows] += kwh
            daily[rows] = np.where(is_estimated, daily[rows], np.maximum(kwh, 0) / days)
            last_month[due] = month
        return self._as_table(*map(np.concatenate, zip(*bills, strict=True)))

    def _as_table(
        self, rows: Array, month: Array, start: Array, end: Array, kwh: Array, is_estimated: Array
    ) -> pd.DataFrame:
        meter = self._meter_number[rows, month]
        bills = pd.DataFrame(
            {
                "customer_id": self.customers["customer_id"].array.take(rows),
                "meter_id": pd.Index([f"M{n + 1}" for n in range(len(self.months) + 1)]).take(
                    meter
                ),
                "period_start": start.astype("datetime64[D]"),
                "period_end": end.astype("datetime64[D]"),
                "kwh": kwh,
                "direction": "import",
                "is_estimated": is_estimated,
                "payment_rating": self._rating[rows, month],
            }
        )
        # Only every other solar home has a meter that records its export.
        exports = (self._change[rows] == "solar") & self._has_changed[rows, month] & (rows % 2 == 0)
        exported = bills[exports & ~is_estimated & (kwh > 0)]
        exported = exported.assign(direction="export", kwh=(exported["kwh"] * 0.6).round())
        return pd.concat([bills, exported], ignore_index=True)

    def visit(self, customer_ids: pd.Series, month: Month) -> pd.DataFrame:
        """Send crews. They miss some theft, and sometimes find nobody at home."""
        rng, at = self._rng, month - self.months[0]
        rows = pd.Index(self.customers["customer_id"]).get_indexer(customer_ids)
        year = slice(max(at - 11, 0), at + 1)
        stolen_kwh = (self._use * (1 - self._share))[rows, year].sum(axis=1) * 30.4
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
        days_in = rng.integers(0, 28, len(rows)).astype("timedelta64[D]")
        return pd.DataFrame(
            {
                "customer_id": customer_ids.array,
                "inspected_on": np.datetime64(month.first_day) + days_in,
                "outcome": outcome,
                "is_confirmed": rng.random(len(rows)) < 0.8,
                "recovered_kwh": np.where(outcome == "fraud", recovered, np.nan),
            }
        )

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
            }
        )


def districts(
    customers: int, months: int, last: Month, seed: int
) -> Iterator[dict[str, pd.DataFrame]]:
    """The three tables and the truth, a district at a time. `months` is months of bills."""
    span = last.shifted(-months).through(last)
    for first in range(0, customers, DISTRICT_CUSTOMERS):
        utility = Utility(min(DISTRICT_CUSTOMERS, customers - first), span, seed, first)
        inspections = utility.past_inspections(span)
        yield {
            "customers": utility.customers,
            "readings": utility.readings(),
            "inspections": inspections,
            "truth": utility.truth(),
        }
