"""Finding a customer by id, meter, name or address.

The directory is kept in memory alone, so an erasure has nothing on disk to look for.
"""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from time import sleep

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache, cached

from metersift.common.arrays import texts
from metersift.pipelines.job import Job
from metersift.store.dataset import Dataset
from metersift.store.erased import Erased

_LOOK_SECONDS = 30
_SHOWN = ("name", "address", "zone")
_MOST_WORDS = 8
# Together these make 'Nº 007-AB12, Peñón' into ' no 7 ab 12 penon '.
_PLAINER = (
    (r"\pM", ""),
    (r"[^\pL\pN]+", " "),
    (r"(\pL)(\pN)", r"\1 \2"),
    (r"(\pN)(\pL)", r"\1 \2"),
    (r" 0+(\pN)", r" \1"),
)


def search(job: Job, query: str, most: int) -> tuple[list[dict[str, str | None]], int]:
    """The best `most` customers, and how many there are in all.

    A word matches the start of a word, and a number a whole number, with or without leading zeros.
    An id or a meter that is the whole query comes first, and then the words in their order.
    """
    phrase = _plain(pa.array([query]))[0].as_py()
    if not (words := phrase.split()[:_MOST_WORDS]):
        return [], 0
    rows = _directory(job)
    if len(same_id := rows.filter(pc.equal(rows["customer_id"], query))):
        return same_id.to_pylist(), 1
    for word in sorted(words, key=len, reverse=True):
        wanted = f" {word} " if word.isdigit() else f" {word}"
        rows = rows.filter(pc.match_substring(rows["words"], wanted))
    ranks = {
        "is_id": pc.starts_with(rows["words"], phrase),
        "is_phrase": pc.match_substring(rows["words"], phrase),
    }
    order = [*((name, "descending") for name in ranks), ("customer_id", "ascending")]
    best = pc.sort_indices(pa.table({**ranks, "customer_id": rows["customer_id"]}), order)
    return rows.take(best[:most]).to_pylist(), len(rows)


def keep_ready(job: Callable[[], Job]) -> None:
    """Makes the directory now and after each change, so that a search need not wait for that."""
    while True:
        # A run may be halfway through a change. A fault that lasts is the next search's to report.
        with suppress(Exception):
            _directory(job())
        sleep(_LOOK_SECONDS)


def _version(job: Job) -> Hashable:
    used = (each.id for each in job.dataset.deliveries if each.table in ("customers", "readings"))
    return job.workspace.root, tuple(used), Erased.of(job.workspace).version


@cached(LRUCache(maxsize=1), key=_version, condition=threading.Condition())
def _directory(job: Job) -> pa.Table:
    dataset = job.dataset.of_the_last_year()
    ranges = dataset.bucket_ranges(job.settings.compute.partition_rows)
    return pa.concat_tables(_entries(dataset, buckets) for buckets in ranges)


def _entries(dataset: Dataset, buckets: range) -> pa.Table:
    """A row for each customer who has a record or a bill."""
    records = latest_records(dataset, buckets)
    bills = dataset.readings(buckets, ["customer_id", "meter_id"])
    meters = _as_table(bills, "meter_id").group_by("customer_id", use_threads=False)
    meters = meters.aggregate([("meter_id", "distinct")])
    meters = meters.set_column(1, "meters", pc.binary_join(meters[1], ", "))
    rows = _as_table(records, *_SHOWN).join(meters, "customer_id", join_type="full outer")
    searched = rows.select(["customer_id", "meters", "name", "address"]).columns
    text = pc.binary_join_element_wise(*searched, " ", null_handling="replace")
    return rows.append_column("words", _plain(text))


def latest_records(dataset: Dataset, buckets: range) -> pd.DataFrame:
    """Each customer's newest record."""
    records = dataset.customers(buckets)
    if "valid_from" in records:
        records = records.sort_values("valid_from", na_position="first")
    return records.drop_duplicates("customer_id", keep="last")


def _as_table(rows: pd.DataFrame, *names: str) -> pa.Table:
    columns = ("customer_id", *names)
    return pa.table({name: pa.array(texts(rows, name)).cast(pa.string()) for name in columns})


def _plain(text: pa.Array) -> pa.Array:
    text = pc.utf8_lower(pc.utf8_normalize(pc.binary_join_element_wise("", text, "", " "), "NFKD"))
    for pattern, replacement in _PLAINER:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text
