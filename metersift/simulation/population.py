"""Who the simulated customers are, what they really use, and what their meters see of it."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array

ZONES = ["Centre", "North", "South", "East", "West", "Harbour", "Hills", "Riverside"]
_ZONE_RISK = np.array([0.7, 1.0, 1.5, 0.8, 1.1, 1.3, 0.6, 1.2])
_CUSTOMERS_A_TRANSFORMER = 40
_TYPES = pd.DataFrame(
    [
        ("flat", "residential", 0.38, 4.5, 0.15, 0.7),
        ("house", "residential", 0.40, 9.0, 0.25, 1.1),
        ("holiday_home", "residential", 0.05, 3.0, 0.80, 0.7),
        ("shop", "commercial", 0.11, 22.0, 0.15, 1.4),
        ("workshop", "commercial", 0.05, 45.0, 0.05, 1.6),
        ("factory", "industrial", 0.01, 260.0, 0.05, 0.8),
    ],
    columns=["property_type", "tariff", "share", "kwh_per_day", "season", "risk"],
)
THEFT_RATE = 0.055
THEFTS = {"bypass": 0.3, "gradual": 0.15, "on_and_off": 0.15, "stopped": 0.1, "hidden": 0.3}
CHANGES = {
    "none": 0.79,
    "empty": 0.04,
    "move": 0.08,
    "solar": 0.03,
    "saving": 0.04,
    "fault": 0.02,
}


def draw_customers(first: int, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Records as the utility has them, beside the hidden `risk`, `kwh_per_day` and `season`."""
    number = first + np.arange(count)
    transformer = number // _CUSTOMERS_A_TRANSFORMER
    site = transformer - transformer[0]
    sites = site[-1] + 1
    zone = transformer % len(ZONES)
    angle = 2 * np.pi * zone / len(ZONES)
    place = 0.05 * np.array([np.sin(angle), np.cos(angle)])
    place += rng.normal(0, 0.01, (2, sites))[:, site]
    place += rng.normal(0, 0.001, (2, count))
    kind = _TYPES.iloc[rng.choice(len(_TYPES), count, p=_TYPES["share"])].reset_index(drop=True)
    label = pd.Series(number + 1).astype("str")
    return pd.DataFrame(
        {
            "customer_id": label.str.zfill(8),
            "name": "Simulated customer " + label,
            "address": label.str[-2:] + " Street " + pd.Series(transformer + 1).astype("str"),
            "zone": pd.Index(ZONES).take(zone),
            "tariff": kind["tariff"],
            "property_type": kind["property_type"],
            "transformer": "T" + pd.Series(transformer + 1).astype("str"),
            "latitude": (-31.4 + place[0]).round(5),
            "longitude": (-64.2 + place[1]).round(5),
            "is_active": rng.random(count) > 0.01,
            "risk": kind["risk"] * _ZONE_RISK[zone] * rng.lognormal(-0.18, 0.6, sites)[site],
            "kwh_per_day": kind["kwh_per_day"] * rng.lognormal(0, 0.55, count),
            "season": kind["season"] * rng.uniform(0.3, 1.7, count),
        }
    )


def draw_kinds(kinds: dict[str, float], count: int, rng: np.random.Generator) -> Array:
    return rng.choice(list(kinds), count, p=list(kinds.values()))


def true_use(
    customers: pd.DataFrame, months: Array, change: Array, since: Array, rng: np.random.Generator
) -> Array:
    """kWh a day drawn from the grid, with the innocent changes that look like theft."""
    count = len(customers)
    peak = rng.choice([0, 6], count, p=[0.7, 0.3])[:, None]
    season = customers["season"].to_numpy()[:, None] * np.cos(2 * np.pi * (months - peak) / 12)
    noise = rng.normal(0, 1, (count, len(months))) * rng.lognormal(-2, 0.5, (count, 1))
    wander = rng.normal(0, 0.035, noise.shape).cumsum(axis=1)
    elapsed = np.arange(len(months)) - since[:, None]

    def level(low: float, high: float) -> Array:
        return rng.uniform(low, high, (count, 1))

    new_levels = {
        "empty": np.where(elapsed < level(4, 40), level(-0.05, 0.08).clip(0), 1),
        "move": np.where(elapsed < level(0, 4), 0.05, rng.lognormal(0, 0.55, (count, 1))),
        "solar": level(0.25, 0.65),
        "saving": level(0.55, 0.85),
    }
    usual = customers["kwh_per_day"].to_numpy()[:, None] * np.exp(season + noise + wander)
    return usual * _by_kind(change, new_levels, elapsed)


def metered_share(theft: Array, since: Array, months: int, rng: np.random.Generator) -> Array:
    """The share of true use that passes through the meter."""
    elapsed = np.arange(months) - since[:, None]
    kept = rng.uniform(0.2, 0.75, (len(theft), 1))
    shares = {
        "bypass": kept,
        "hidden": kept,
        "gradual": np.maximum(kept, 1 - (elapsed + 1) * 0.06),
        "on_and_off": np.where(rng.random(elapsed.shape) < 0.55, kept / 2, 1),
        "stopped": rng.uniform(-0.05, 0.12, kept.shape).clip(0),
    }
    return _by_kind(theft, shares, elapsed)


def _by_kind(kinds: Array, factors: dict[str, Array], elapsed: Array) -> Array:
    """Each customer's factor for their kind from the month that it began, and 1 otherwise."""
    applies = [(kinds[:, None] == kind) & (elapsed >= 0) for kind in factors]
    return np.select(applies, list(factors.values()), 1)
