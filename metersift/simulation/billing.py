"""How the simulated utility reads its meters and bills its customers."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, first_day_of
from metersift.common.months import Month

EXPORT_PER_KWH_BILLED = 0.6


class Billing:
    """Read dates, two-monthly cycles, estimates, meter changes and payment ratings.

    Every matrix has a row for each customer and a column for each month.
    """

    def __init__(
        self, customer_ids: pd.Series, months: list[Month], steals: Array, rng: np.random.Generator
    ) -> None:
        count, span = len(customer_ids), len(months)
        self._customer_ids = customer_ids
        self._starts = first_day_of(np.arange(months[0], months[-1] + 2))
        self._read_day = rng.integers(2, 29, count)
        cycle = rng.choice([-1, 0, 1], count, p=[0.7, 0.15, 0.15])[:, None]
        self._joined = np.where(rng.random(count) < 0.05, rng.integers(0, span, count), 0)
        self._is_read = (cycle < 0) | (np.arange(span) % 2 == cycle)
        self._is_read &= np.arange(span) >= self._joined[:, None]
        self._is_estimated = rng.random((count, span)) < np.where(steals, 0.05, 0.03)[:, None]
        self.is_meter_changed = rng.random((count, span)) < 0.003
        payer = rng.normal(4.1, 0.8, count) - 0.3 * steals
        self.rating = np.round(payer[:, None] + rng.normal(0, 0.5, (count, span))).clip(0, 5)

    def days_connected(self) -> Array:
        """A customer who joins draws nothing before the opening read."""
        first_read = self._starts[self._is_read.argmax(axis=1)] + self._read_day - 1
        first_read = np.where(self._is_read.any(axis=1), first_read, self._starts[-1])
        connected_on = np.where(self._joined > 0, first_read, self._starts[0])
        return np.clip(self._starts[1:] - connected_on[:, None], 0, np.diff(self._starts))

    def bills(self, metered_kwh_per_day: Array, is_exporting: Array) -> pd.DataFrame:
        rows, month, start, end, kwh, is_estimated = self._reads(metered_kwh_per_day)
        meter_names = pd.Index([f"M{n + 1}" for n in range(len(self._starts))])
        bills = pd.DataFrame(
            {
                "customer_id": self._customer_ids.array.take(rows),
                "meter_id": meter_names.take(self.is_meter_changed.cumsum(axis=1)[rows, month]),
                "period_start": start.astype("datetime64[D]"),
                "period_end": end.astype("datetime64[D]"),
                "kwh": kwh,
                "direction": "import",
                "is_estimated": is_estimated,
                "payment_rating": self.rating[rows, month],
            }
        )
        exports = bills[is_exporting[rows, month] & ~is_estimated & (kwh > 0)]
        exported_kwh = (exports["kwh"] * EXPORT_PER_KWH_BILLED).round()
        exports = exports.assign(direction="export", kwh=exported_kwh)
        return pd.concat([bills, exports], ignore_index=True)

    def _reads(self, metered: Array) -> list[Array]:
        """Each bill's customer, month, start, end and kWh, and whether it is an estimate."""
        starts, month_days = self._starts, np.diff(self._starts)
        days_after_read = month_days - self._read_day[:, None] + 1
        register = np.round(np.cumsum(metered * month_days, axis=1) - metered * days_after_read)
        last_month = np.full(len(metered), -1)
        billed_to, daily = np.zeros(len(metered)), metered[:, 0].copy()
        bills = []
        for month in range(len(month_days)):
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
        return [np.concatenate(column) for column in zip(*bills, strict=True)]
