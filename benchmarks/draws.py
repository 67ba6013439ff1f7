"""Simulated theft and supply meters, laid over a real network's real bills."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.common.arrays import Array


@dataclass(frozen=True)
class Theft:
    """How many steal, how many of them began before the bills, and in which ways.

    `by_size` and `by_zone` say how strongly a customer's size and zone sway their chance.
    """

    rate: float
    old_share: float
    kinds: dict[str, float]
    by_size: float = 0
    by_zone: float = 0


_MIXED = {"share": 0.3, "gradual": 0.15, "on_and_off": 0.15, "varying": 0.15, "capped": 0.1}
_MIXED |= {"fixed_load": 0.1, "stopped": 0.05}
THEFTS = {
    "mixed": Theft(0.06, 0.4, _MIXED),
    "rare": Theft(0.03, 0.3, {"share": 0.6, "on_and_off": 0.2, "stopped": 0.2}),
    "old": Theft(0.1, 0.7, {"share": 0.6, "varying": 0.2, "fixed_load": 0.2}, by_zone=0.8),
    "subtle": Theft(0.07, 0.3, {"gradual": 0.4, "varying": 0.3, "capped": 0.3}, by_size=0.5),
    # Kinds that practice theft does not rehearse.
    "unrehearsed": Theft(0.07, 0.4, {"in_spells": 0.35, "in_high_months": 0.3, "creeping": 0.35}),
}


@dataclass(frozen=True)
class Draw:
    """The tables as they would be if nobody were caught. `stolen` is kWh, customers by months."""

    tables: dict[str, pd.DataFrame]
    stolen: pd.DataFrame


def shared_draw(data: Path) -> Draw:
    folder = data / "aneel-simulated-theft"
    tables = _read(folder, "customers", "readings", "network", "supply", "monthly_truth")
    stolen = _by_month(tables.pop("monthly_truth"), "customer_id", "stolen_kwh")
    return Draw(tables, stolen.fillna(0))


def seeded_draw(data: Path, theft: Theft, seed: int) -> Draw:
    rng = np.random.default_rng(seed)
    real = _read(data / "aneel", "customers", "readings", "network", "supply", "street_lights")
    readings, customers = real["readings"], real["customers"].set_index("customer_id")
    use, exported = (
        _by_month(readings[readings["direction"] == direction], "customer_id")
        for direction in ("import", "export")
    )
    is_thief = _thieves(customers.loc[use.index], use.mean(axis=1), theft, rng)
    stolen = use[is_thief] * _hidden_share(use[is_thief].to_numpy(), theft, rng)

    net = use.sub(exported, fill_value=0).groupby(customers["transformer"]).sum()
    lights = _by_month(real["street_lights"], "asset_id").reindex_like(net).fillna(0)
    tables = {
        "customers": _misfiled(real["customers"], rng),
        "readings": with_kwh_added(readings, -stolen),
        "network": real["network"],
        "supply": _supply(net, lights, real, rng),
    }
    return Draw(tables, stolen.fillna(0))


def with_kwh_added(readings: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """`added` is customers by months, and changes only what they import."""
    keys = pd.MultiIndex.from_frame(readings[["customer_id", "month"]])
    change = added.stack().reindex(keys).fillna(0).to_numpy() * (readings["direction"] == "import")
    return readings.assign(kwh=(readings["kwh"] + change).clip(0).round(1))


def _read(folder: Path, *names: str) -> dict[str, pd.DataFrame]:
    return {name: pd.read_parquet(folder / f"{name}.parquet") for name in names}


def _by_month(rows: pd.DataFrame, key: str, value: str = "kwh") -> pd.DataFrame:
    return rows.pivot_table(value, key, "month", "sum")


def _thieves(
    customers: pd.DataFrame, kwh: pd.Series, theft: Theft, rng: np.random.Generator
) -> Array:
    def clustered(name: str, spread: float) -> Array:
        group, groups = customers[name].factorize(use_na_sentinel=False)
        return rng.lognormal(0, spread, len(groups))[group]

    risk = clustered("transformer", 0.8) * clustered("zone", theft.by_zone)
    risk = risk * (kwh > 30) * kwh.clip(30, 3000) ** theft.by_size
    return rng.random(len(risk)) < (theft.rate * risk / risk.mean()).to_numpy()


def _hidden_share(use: Array, theft: Theft, rng: np.random.Generator) -> Array:
    thieves, months = use.shape
    began = np.where(rng.random(thieves) < theft.old_share, -24, rng.integers(1, 10, thieves))
    elapsed = np.arange(months) - began[:, None]
    depth = rng.uniform(0.25, 0.85, (thieves, 1))
    usual, use = np.nanmean(use, axis=1, keepdims=True), use.clip(1)
    shares = {
        "share": depth,
        "gradual": np.minimum(depth, (elapsed + 1) * 0.12),
        "on_and_off": depth * (rng.random(use.shape) < 0.65),
        "varying": (depth + rng.normal(0, 0.15, use.shape)).clip(0.05, 0.95),
        "capped": (1 - (1 - depth) * usual / use).clip(0),
        "fixed_load": (0.8 * depth * usual / use).clip(0, 1),
        "stopped": rng.uniform(0.92, 1.05, depth.shape).clip(0, 1),
        "in_spells": depth * (elapsed // 2 % 2 == 0),
        "in_high_months": depth * (use > usual),
        "creeping": 1 - (1 - depth / 10) ** (elapsed + 1).clip(0),
    }
    kind = rng.choice(list(theft.kinds), (thieves, 1), p=list(theft.kinds.values()))
    return np.select([(kind == name) & (elapsed >= 0) for name in shares], list(shares.values()))


def _misfiled(customers: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """3 % are filed under the transformer of the customer next to them."""
    in_order = customers.sort_values(["feeder", "latitude"])
    neighbours = in_order.groupby("feeder")["transformer"].shift(1).fillna(in_order["transformer"])
    is_misfiled = rng.random(len(customers)) < 0.03
    return customers.assign(transformer=customers["transformer"].mask(is_misfiled, neighbours))


def _supply(
    net: pd.DataFrame, lights: pd.DataFrame, real: dict[str, pd.DataFrame], rng: np.random.Generator
) -> pd.DataFrame:
    """Four in five transformers have a meter, and one in ten feeds connections on no account."""
    each = (len(net), 1)
    hooked = net.clip(0) * rng.uniform(0.05, 0.3, each) * (rng.random(each) < 0.1)
    flow = net + lights + hooked
    flow += flow.abs() * (rng.uniform(0.01, 0.04, each) + rng.normal(0, 0.01, net.shape))
    is_read = (rng.random(each) < 0.8) & (rng.random(net.shape) < 0.97)
    rows = pd.DataFrame({"kwh": flow.where(is_read).stack(), "unmetered_kwh": lights.stack()})
    rows = rows.dropna().rename_axis(["asset_id", "month"]).reset_index()
    rows = rows.assign(
        direction=np.where(rows["kwh"] < 0, "export", "import"), kwh=rows["kwh"].abs()
    )

    feeders = real["supply"].set_index(["asset_id", "month"]).assign(direction="import")
    feeder_of = real["network"].set_index("asset_id")["parent_id"]
    feeders["kwh"] += hooked.groupby(feeder_of).sum().stack().reindex(feeders.index).to_numpy()
    return pd.concat([rows, feeders.reset_index()], ignore_index=True)
