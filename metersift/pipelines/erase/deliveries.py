"""A customer's rows in the deliveries, the withdrawn ones too."""

import pandas as pd
import pyarrow.parquet as pq

from metersift.common.arrays import texts
from metersift.findings.rows import ROWS_ERASED
from metersift.pipelines.job import Job
from metersift.store.dataset import Dataset
from metersift.store.deliveries import CARRIED, MANIFEST, Delivery, all_deliveries
from metersift.store.files import write_record
from metersift.store.parts import buckets_of
from metersift.store.redaction import Traces, drop_from_parquet
from metersift.store.workspace import Workspace
from metersift.tables import DECLARATIONS

_PERSONAL = ("name", "address", "meter_id")


def _of_customers(workspace: Workspace) -> list[Delivery]:
    stored = all_deliveries(workspace)
    return [each for each in stored if DECLARATIONS[each.table].id_column == "customer_id"]


def traces_in(workspace: Workspace, customer_id: str) -> Traces | None:
    """None if no delivery has a row of theirs."""
    (bucket,) = buckets_of(pd.Index([customer_id], dtype="str"))
    found = [
        Dataset([each]).of_customers([customer_id]).rows(each.table, range(bucket, bucket + 1))
        for each in _of_customers(workspace)
    ]
    if not sum(map(len, found)):
        return None
    words = {word for rows in found for name in _PERSONAL for word in texts(rows, name).dropna()}
    return Traces(customer_id, frozenset(words))


def erase_from_deliveries(job: Job, traces: Traces) -> int:
    dropped = 0
    for delivery in _of_customers(job.workspace):
        own, carried = (
            sorted(f.glob("*.parquet")) for f in (delivery.folder, delivery.folder / CARRIED)
        )
        dropped += sum(drop_from_parquet(path, traces.customer_id) for path in [*carried, *own])
        # Counted from the files, so that it also comes right after a crash at this point.
        rows_left = sum(pq.read_metadata(path).num_rows for path in own)
        if rows_left < delivery.rows_stored:
            delivery.rows_filtered += delivery.rows_stored - rows_left
            delivery.rows_stored = rows_left
            others = [each for each in delivery.findings if each.code != ROWS_ERASED.code]
            delivery.findings = [*others, ROWS_ERASED()]
            write_record(delivery.folder / MANIFEST, delivery)
    return dropped
