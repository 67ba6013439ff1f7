"""A feeder and three transformers that balance exactly, until a test changes something."""

import numpy as np
import pandas as pd

from metersift.balance import tables
from metersift.balance.areas import balanced
from metersift.balance.billed import BilledTotals, billed_in, patrols_in
from metersift.balance.metering import supply_of, whole_supply, with_daily_load
from metersift.balance.network import Network
from metersift.balance.sharing import share_out, suspects_from_bills
from metersift.balance.tracing import traced
from metersift.common.arrays import texts
from metersift.common.months import Month
from metersift.features.partition import Partition
from metersift.settings import load_settings

LAST = Month.parse("2024-12")
STARTS = pd.date_range("2024-01", periods=12, freq="MS")
WIRES = 0.02
SETTINGS = load_settings()


def visits_to(ids, day, outcome):
    rows = pd.DataFrame({"customer_id": pd.array(ids, "str"), "inspected_on": pd.Timestamp(day)})
    return rows.assign(outcome=outcome)


def rows_of(kwh, key):
    """A frame with a column a month, as rows of whole months. NaN gives no row."""
    rows = kwh.rename_axis(index=key, columns="period_start").stack().dropna()
    rows = rows.rename("kwh").reset_index()
    return rows.assign(period_end=rows["period_start"] + pd.offsets.MonthEnd(0))


class Town:
    """`use` is what customers draw and `billed` what their meters see. Ids read 'T1-03'."""

    def __init__(self, customers=10, seed=0):
        rng = np.random.default_rng(seed)
        ids = [f"T{site}-{n:02d}" for site in (1, 2, 3) for n in range(customers)]
        kwh = rng.uniform(200, 400, (len(ids), 1)) * rng.lognormal(0, 0.1, (len(ids), 12))
        self.use = pd.DataFrame(kwh.round(), ids, STARTS)
        self.billed = self.use.copy()
        self.hooked = pd.DataFrame(0.0, ["T1", "T2", "T3"], STARTS)
        self.recorded = pd.DataFrame(1.0, ["T1", "T2", "T3", "F1"], STARTS)
        self.customers = pd.DataFrame({"customer_id": ids, "transformer": [i[:2] for i in ids]})
        self.network = pd.DataFrame(
            {
                "asset_id": ["F1", "T1", "T2", "T3"],
                "kind": ["feeder", *["transformer"] * 3],
                "parent_id": [None, "F1", "F1", "F1"],
                "latitude": [np.nan, -31.400, -31.402, -31.404],
                "longitude": [np.nan, -64.2, -64.2, -64.2],
                "technical_loss_share": WIRES,
            }
        )

    def file_under(self, transformer, *ids):
        self.customers.loc[self.customers["customer_id"].isin(ids), "transformer"] = transformer

    def tables(self, **replaced):
        drawn = self.use.groupby(self.use.index.str[:2]).sum() + self.hooked
        drawn.loc["F1"] = drawn.sum()
        return {
            "network": self.network,
            "customers": self.customers,
            "readings": rows_of(self.billed, "customer_id"),
            "supply": rows_of(drawn / (1 - WIRES) * self.recorded, "asset_id"),
            **replaced,
        }

    def balanced(self, settings=SETTINGS, **replaced):
        return Balanced(self.tables(**replaced), settings)


class Balanced:
    """The whole method on frames, with customers dealt into some partitions."""

    def __init__(self, given, settings=SETTINGS, last=LAST, partitions=1):
        network = Network.of(given["network"], last, settings.balance.history_months)
        supply = whole_supply([supply_of(given["supply"], network)], network)
        network = with_daily_load(network, supply)
        totals = BilledTotals(network)
        visits = given.get("inspections", visits_to([], "2024", "clean"))
        for number in range(partitions):
            own = (
                rows[
                    pd.util.hash_array(rows["customer_id"].to_numpy(object)) % partitions == number
                ]
                for rows in (given["readings"], given["customers"], visits)
            )
            totals.add(billed_in(network, Partition(*own), {}))
        totals.visits.append(patrols_in(visits.assign(asset_id=texts(visits, "asset_id")), network))
        self.balance = balance = traced(
            balanced(network, totals, supply, settings.balance), totals.customers
        )
        suspects = [suspects_from_bills(balance.area_map, *part) for part in totals.customers]
        self.parts = share_out(balance, suspects)
        self.shares = pd.concat(self.parts).set_index("customer_id").sort_index()
        self.ranked = tables.by_area(balance, self.parts, settings.queue.price_per_kwh)
        self.areas = tables.as_written(self.ranked).set_index("asset_id")
        self.months = pd.concat(tables.by_month(balance)).set_index(["asset_id", "month"])
        self.misfiled = tables.misfiled_customers(balance)
        self.trend = tables.trend(balance)
