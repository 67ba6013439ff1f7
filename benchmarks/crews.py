"""The checks on crews: `alarms` on simulated years, and `blindness WORKSPACE` on a copy of one."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.harness import print_heading, print_row
from metersift.common.arrays import Array
from metersift.features import columns
from metersift.fieldwork.rechecks import doubted_spans
from metersift.pipelines.job import writing
from metersift.pipelines.queue.contents import kept_frames
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.store.queues import folder_of

# Half the visits are random, to give the classifier enough. Other days make the routes afresh.
BLIND_TRIAL = ["queue.capacity=400", "queue.random_share=0.5", "field.visits_per_day=20"]
YEARS = 500
# Crews, visits a crew and month, the truth over the promise, and the spread of districts' yields.
HONEST = [
    (3, 50, 1.0, 0.0),
    (3, 50, 0.5, 0.0),
    (3, 50, 1.5, 0.0),
    (10, 100, 0.5, 0.0),
    (3, 50, 1.0, 0.2),
    (10, 100, 1.0, 0.2),
    (10, 100, 1.0, 0.3),
]


def doubted_by_month(rng: np.random.Generator, yields: Array, visits: int, months: int) -> Array:
    """Months by crews. Each finds its share in `yields` of a promise of one fraud in three."""
    probability = rng.beta(2, 4, (months, len(yields), visits))
    found = (rng.random(probability.shape) < probability * yields[:, None]).sum(axis=2)
    promised = probability.sum(axis=2)
    return np.array([doubted_spans(found[:n], promised[:n]) > 0 for n in range(1, months + 1)])


def alarms() -> None:
    rng = np.random.default_rng(0)
    print_heading("Crews", "Visits a month", "Found / promised", "Spread", "Years with an alarm")
    for crews, visits, factor, spread in HONEST:
        alarmed = 0
        for _ in range(YEARS):
            yields = factor * rng.lognormal(0, spread, crews)
            alarmed += doubted_by_month(rng, yields, visits, 17)[-12:].any()
        print_row(crews, visits, factor, spread, f"{alarmed / YEARS:.1%}")

    print_heading("One of 3 crews hides", "Flagged after 1 month", "3", "6")
    for hidden in (1.0, 0.75, 0.5):
        yields = np.array([1 - hidden, 1, 1])
        flagged = [doubted_by_month(rng, yields, 50, 6)[:, 0] for _ in range(YEARS)]
        shares = np.maximum.accumulate(flagged, axis=1).mean(axis=0)[[0, 2, 5]]
        print_row(f"{hidden:.0%}", *(f"{share:.0%}" for share in shares))


def words_of(texts: pd.Series) -> pd.DataFrame:
    """How often each word comes."""
    return pd.DataFrame(CountVectorizer(token_pattern=r"[a-z]+").fit_transform(texts).toarray())


def numbers_of(texts: pd.Series) -> pd.DataFrame:
    found = texts.str.replace(",", "").str.findall(r"\d+")
    return pd.DataFrame(found.tolist()).astype(float)


def telling(is_random: pd.Series, *seen: pd.DataFrame) -> float:
    """The cross-validated ROC AUC of a forest that tells random visits from the others."""
    table = np.column_stack([np.asarray(each, float) for each in seen])
    forest, folds = RandomForestClassifier(100, min_samples_leaf=3, random_state=0), 5
    split = StratifiedKFold(folds, shuffle=True, random_state=0)
    chance = cross_val_predict(forest, table, is_random, cv=split, method="predict_proba")
    return float(roc_auc_score(is_random, chance[:, 1]))


def blindness(workspace: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(workspace, Path(scratch) / "copy")
        with writing(root, BLIND_TRIAL) as job:
            folder = folder_of(job.workspace, publish_queue(job))
        stops = pd.read_csv(folder / "routes.csv", dtype={"customer_id": str})
        office = stops[["customer_id"]].merge(kept_frames(folder)["queue"], "left")
    facts, reasons = stops["reasons"].fillna(""), office["reasons"]
    customer = [pd.get_dummies(stops[["zone", "tariff"]]), stops[["latitude", "longitude"]]]
    bill, flag = [words_of(facts), numbers_of(facts)], pd.get_dummies(stops["flags"])
    order, use = stops[["crew", "day", "stop"]], columns.series(office)
    relative_use = use / np.fmax(np.nanmean(use, axis=1, keepdims=True), 1e-9)
    print_heading("What the classifier sees", "ROC AUC")
    for name, seen in {
        "The office's reasons": [words_of(reasons), numbers_of(reasons)],
        "The customer's whole chart": [use, relative_use],
        "The wording that crews get": [words_of(facts)],
        "Their order of stops": [stops[["stop"]]],
        "Their flags": [flag],
        "Place and tariff alone": customer,
        "Place, tariff and the latest bill": [*customer, *bill],
        "All that crews get": [*customer, *bill, flag, order],
    }.items():
        print_row(name, f"{telling(office['source'] == 'random', *seen):.2f}")


if __name__ == "__main__":
    {"alarms": alarms, "blindness": blindness}[sys.argv[1]](*sys.argv[2:])
