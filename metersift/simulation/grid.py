"""A district's substation, feeders and transformers, and what their supply meters record."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from metersift.common.arrays import Array, first_day_of
from metersift.common.months import Month
from metersift.simulation.population import ZONES, draw_kinds

SUPPLY_METERS = {"sound": 0.825, "none": 0.15, "dead": 0.015, "miswired": 0.01}
_MISFILED_ALONE = 0.005
_TRANSFORMERS_WITH_A_MISFILED_STREET = 0.02
_TRANSFORMERS_WITH_UNREGISTERED = 0.08
_RATINGS_KVA = np.array([15, 30, 45, 75, 112.5, 150, 225, 300, 500, 1000])


class Grid:
    """One substation, a feeder to each zone, and the transformers that the records name.

    The records are not always right: `_wired_to` is the transformer that really feeds a customer.
    """

    def __init__(
        self,
        customers: pd.DataFrame,
        kwh_per_day: Array,
        months: list[Month],
        district: int,
        rng: np.random.Generator,
    ) -> None:
        self._starts = first_day_of(np.arange(months[0], months[-1] + 2))
        self._substation = f"S{district + 1}"
        feeder_number = customers["zone"].map(ZONES.index) + district * len(ZONES) + 1
        self.feeders = "F" + feeder_number.astype("str")
        filed_under, self._ids = pd.factorize(customers["transformer"])
        self._sites = customers[["latitude", "longitude"]].groupby(filed_under).mean().round(5)
        self._parents = self.feeders.groupby(filed_under).first()
        self._wired_to = self._misfiled(filed_under, rng)

        count, span = len(self._ids), len(months)
        usual_kwh_per_day = np.bincount(self._wired_to, kwh_per_day, count)
        peak_kw = 2.5 * usual_kwh_per_day / 24
        self._kva = _RATINGS_KVA[np.searchsorted(_RATINGS_KVA[:-1], peak_kw)]
        self._no_load_w, self._load_w = 60 + 2.4 * self._kva, 200 + 13 * self._kva
        self._wire_share = rng.uniform(0.01, 0.04, (count, 1))
        self._line_share = rng.uniform(0.01, 0.03, (len(ZONES), 1))
        self._lights_kwh_per_day = rng.integers(0, 12, (count, 1)) * 1.2
        self._unregistered_kwh_per_day = _unregistered(usual_kwh_per_day, span, rng)

        self._meter = draw_kinds(SUPPLY_METERS, count, rng)
        is_broken = np.arange(span) >= rng.integers(span // 2, span, (count, 1))
        # A miswired meter has lost one phase of its three.
        kept = np.select([self._meter == "dead", self._meter == "miswired"], [0, 2 / 3], 1)
        error = rng.normal(1, 0.005, (count, 1)) + rng.normal(0, 0.005, (count, span))
        self._recorded_share = np.where(is_broken, kept[:, None], 1) * error
        self._is_read = (self._meter != "none")[:, None] & (rng.random((count, span)) > 0.02)

    def _misfiled(self, filed_under: Array, rng: np.random.Generator) -> Array:
        """A few customers, and now and then a street, hang from the nearest other transformer."""
        if len(self._ids) < 2:
            return filed_under
        nearest = KDTree(self._sites).query(self._sites, k=2)[1][:, 1]
        has_street = rng.random(len(self._ids)) < _TRANSFORMERS_WITH_A_MISFILED_STREET
        chance = np.where(has_street[filed_under], 0.3, _MISFILED_ALONE)
        return np.where(rng.random(len(chance)) < chance, nearest[filed_under], filed_under)

    @property
    def true_transformers(self) -> pd.Index:
        return self._ids.take(self._wired_to)

    def network(self) -> pd.DataFrame:
        transformers = self._sites.assign(
            asset_id=self._ids,
            kind="transformer",
            parent_id=self._parents,
            rated_kva=self._kva,
            no_load_loss_w=self._no_load_w,
            load_loss_w=self._load_w,
        )
        feeders = self._sites.groupby(self._parents.rename("asset_id")).mean().round(5)
        feeders = feeders.reset_index().assign(kind="feeder", parent_id=self._substation)
        substation = self._sites.mean().round(5).to_frame().T
        substation = substation.assign(asset_id=self._substation, kind="substation")
        assets = pd.concat([substation, feeders, transformers], ignore_index=True)
        first = ["asset_id", "kind", "parent_id"]
        return assets[[*first, *assets.columns.drop(first)]]

    def supply(self, drawn_kwh: Array) -> pd.DataFrame:
        """Whole months into each metered asset, given what each customer drew net of export."""
        days = np.diff(self._starts)
        lights = self._lights_kwh_per_day * days
        load = self._by_transformer(drawn_kwh) + self._unregistered_kwh_per_day * days + lights
        delivered = load / (1 - self._wire_share)
        loading = delivered / (24 * days * 0.92 * self._kva[:, None])
        lost_w = self._no_load_w[:, None] + 1.3 * self._load_w[:, None] * loading**2
        taken = delivered + lost_w * 24 * days / 1000

        feeder, feeder_ids = pd.factorize(self._parents)
        sent = _summed(taken, feeder, len(feeder_ids)) / (1 - self._line_share[: len(feeder_ids)])
        kwh = np.vstack([sent, delivered * self._recorded_share])
        unmetered_kwh = np.vstack([_summed(lights, feeder, len(feeder_ids)), lights])
        is_read = np.vstack([np.ones(sent.shape, bool), self._is_read])
        # The first month holds the customers' opening reads, and so no bills.
        is_read[:, 0] = False
        asset, month = np.nonzero(is_read)
        return pd.DataFrame(
            {
                "asset_id": feeder_ids.append(self._ids).take(asset),
                "period_start": self._starts[month].astype("datetime64[D]"),
                "period_end": (self._starts[month + 1] - 1).astype("datetime64[D]"),
                "kwh": kwh[asset, month].clip(0).round(),
                "unmetered_kwh": unmetered_kwh[asset, month].round(),
            }
        )

    def truth(self, stolen_kwh: Array, missed_kwh: Array) -> pd.DataFrame:
        """What is wrong at each transformer, with the energy of the last twelve months or one."""
        unregistered_kwh = self._unregistered_kwh_per_day * np.diff(self._starts)
        lost_kwh = self._by_transformer(stolen_kwh + missed_kwh) + unregistered_kwh
        return pd.DataFrame(
            {
                "asset_id": self._ids,
                "supply_meter": self._meter,
                "stolen_kwh_last_year": self._last_year(stolen_kwh),
                "faulty_meters_kwh_last_year": self._last_year(missed_kwh),
                "unregistered_kwh_last_year": unregistered_kwh[:, -12:].sum(axis=1),
                "lost_kwh_last_month": lost_kwh[:, -1],
            }
        )

    def _last_year(self, kwh: Array) -> Array:
        return self._by_transformer(kwh[:, -12:]).sum(axis=1)

    def _by_transformer(self, kwh: Array) -> Array:
        return _summed(kwh, self._wired_to, len(self._ids))


def _unregistered(usual_kwh_per_day: Array, span: int, rng: np.random.Generator) -> Array:
    """kWh a day through connections on no account. Half are older than the data."""
    shape = (len(usual_kwh_per_day), 1)
    has_some = rng.random(shape) < _TRANSFORMERS_WITH_UNREGISTERED
    since = np.where(rng.random(shape) < 0.5, 0, rng.integers(0, span, shape))
    kwh_per_day = usual_kwh_per_day[:, None] * rng.uniform(0.05, 0.3, shape)
    kwh_per_day = kwh_per_day * rng.lognormal(0, 0.08, (shape[0], span))
    return np.where(has_some & (np.arange(span) >= since), kwh_per_day, 0)


def _summed(rows: Array, group: Array, groups: int) -> Array:
    return np.column_stack([np.bincount(group, column, groups) for column in rows.T])
