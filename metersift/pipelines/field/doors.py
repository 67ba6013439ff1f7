"""What helps a crew at each door: who, where, which meter, and the latest real bill.

A queue keeps these for its own customers. Others are looked up in the deliveries. Both are
remembered, so that a page of the web app reads only the ledger.
"""

import threading
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from cachetools import TTLCache

from metersift.common.arrays import as_records, dates_of, texts
from metersift.common.geography import has_position
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.fieldwork.orders import Round
from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.queue.contents import CONTENTS
from metersift.reports.queue.facts import facts_from
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.queues import frame_in, next_revision, queue_folder, revision_folder
from metersift.store.workspace import Workspace


class Door(NamedTuple):
    """`near_crew` is of a reserve entry: the crew whose route passes closest."""

    name: str | None = None
    address: str | None = None
    zone: str | None = None
    meter_id: str | None = None
    tariff: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    facts: str | None = None
    near_crew: int | None = None


# An account that was last billed for a meter this long before another has handed it over.
_HANDED_OVER = pd.Timedelta(days=70)
_LOOKED_UP: TTLCache[tuple[Path, str, str], Door] = TTLCache(200_000, ttl=12 * 3600)
# When many phones ask at once, one of them reads the files.
_READING = threading.Lock()


def with_doors(job: Job, of: Round, orders: pd.DataFrame) -> pd.DataFrame:
    """The orders with the fields of `Door`. An asset or a place has only its name, as `address`."""
    subjects = list(zip(orders["subject_kind"].tolist(), orders["subject"].tolist(), strict=True))
    listed = _listed_in(job, of)
    others = _looked_up(job, {n for kind, n in subjects if kind == "customer" and n not in listed})
    doors = [
        (listed.get(name) or others[name]) if kind == "customer" else Door(address=name)
        for kind, name in subjects
    ]
    rows = pd.DataFrame(doors, orders.index, Door._fields)
    return orders.join(rows.astype({"latitude": float, "longitude": float, "near_crew": "Int64"}))


def folder_of_round(job: Job, of: Round) -> Path | None:
    """None while no queue is published."""
    folder = queue_folder(job.workspace, Month(of.month), of.campaign)
    return folder if folder.exists() else None


def _listed_in(job: Job, of: Round) -> dict[str, Door]:
    if not (folder := folder_of_round(job, of)):
        return {}
    # A new revision, or an erasure, replaces the files.
    changed = tuple(path.stat().st_mtime_ns for path in sorted(folder.glob(f"{CONTENTS}/[!.]*")))
    with _READING:
        return _doors_of_queue(job.workspace, of, changed, job.language)


@lru_cache(maxsize=24)
def _doors_of_queue(
    workspace: Workspace, of: Round, _changed: object, language: Language
) -> dict[str, Door]:
    """Of all its revisions, since a later one no longer lists those who have been visited."""
    doors: dict[str, Door] = {}
    month = Month(of.month)
    for revision in range(1, next_revision(workspace, month, of.campaign)):
        folder = revision_folder(workspace, month, revision, of.campaign) / CONTENTS
        listed = [frame_in(folder, f"{name}.parquet") for name in ("queue", "reserve")]
        rows = pd.concat([each.filter(["customer_id", *Door._fields]) for each in listed])
        doors |= _doors(rows, frame_in(folder, "bills.parquet"), language)
    return doors


def _looked_up(job: Job, ids: Collection[str]) -> dict[str, Door]:
    root, language = job.workspace.root, job.language
    keys = {name: (root, language.code, name) for name in ids}
    with _READING:
        doors = {name: door for name, key in keys.items() if (door := _LOOKED_UP.get(key))}
    if missing := keys.keys() - doors:
        found = _doors(*records_and_bills(job, missing), language)
        doors |= {name: found.get(name, Door()) for name in missing}
        with _READING:
            _LOOKED_UP.update({keys[name]: doors[name] for name in missing})
    return doors


def records_and_bills(job: Job, ids: Collection[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """These customers' latest records, each with its latest meter, and their bills for imports."""
    dataset = job.dataset.of_customers(ids)
    readings = dataset.readings(ALL_BUCKETS)
    meters = readings.assign(meter_id=texts(readings, "meter_id")).sort_values("period_end")
    records = pd.concat([dataset.customers(ALL_BUCKETS), meters[["customer_id", "meter_id"]]])
    reconciled = ledger_of(readings)
    bills = reconciled.bills[~reconciled.bills["is_export"]]
    dated = bills[["kwh", "is_estimated"]].assign(
        customer_id=reconciled.customer_ids.take(bills["customer"]),
        period_start=dates_of(bills["start"].to_numpy()),
        period_end=dates_of(bills["end"].to_numpy()),
    )
    return records.groupby("customer_id", as_index=False).last(), dated


def holders_of(job: Job, meter: str) -> list[str]:
    """The customers who were billed last for the meter with this number."""
    dataset, found = job.dataset.of_the_last_year(), []
    (sought,) = _as_on_the_wall(pd.Series([meter]))
    if not (sought and dataset.has("readings")):
        return []
    for buckets in dataset.bucket_ranges(job.settings.compute.partition_rows):
        bills = dataset.readings(buckets, ["customer_id", "meter_id", "period_end"])
        found.append(bills[_as_on_the_wall(texts(bills, "meter_id")) == sought])
    billed_until = pd.concat(found).groupby("customer_id")["period_end"].max()
    return list(billed_until.index[billed_until > billed_until.max() - _HANDED_OVER])


def _as_on_the_wall(meters: pd.Series) -> pd.Series:
    """'00-ab 12' is 'AB12'."""
    return meters.str.upper().str.replace(r"^[0 ./-]+|[ ./-]", "", regex=True)


def _doors(rows: pd.DataFrame, bills: pd.DataFrame, language: Language) -> dict[str, Door]:
    ids, rows = rows["customer_id"], rows.reset_index(drop=True).reindex(columns=Door._fields)
    rows.loc[~has_position(rows), ["latitude", "longitude"]] = None
    rows["facts"] = ids.map(facts_from(bills, language)).to_numpy()
    return {name: Door(**row) for name, row in zip(ids, as_records(rows), strict=True)}
