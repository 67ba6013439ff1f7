"""Bills that come again as they were, as in a whole history that is exported each month.

They are kept in files of their own, which are read only when the deliveries that they repeat are
not in use. So they cost later runs nothing, and either delivery can be withdrawn.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.arrays import Array, continues, days_of, previous, running_max
from metersift.features.as_of import start_days
from metersift.findings.wholeness import UNCHANGED_ROWS
from metersift.pipelines.job import Job
from metersift.store.dataset import Dataset
from metersift.store.deliveries import REPEATS, UNCHANGED, Delivery, Repeats, months_read, of_table
from metersift.store.files import write_record
from metersift.store.parts import as_frame, bucket_ranges, read_parts, write_part
from metersift.tables import BOOKKEEPING, DECLARATIONS

_CHANGED = 0


def put_unchanged_rows_aside(job: Job, delivery: Delivery, known: Sequence[Delivery]) -> None:
    """For a staged delivery, if its bills were mostly delivered before."""
    months = delivery.months.values()
    if sum(each.again.total() for each in months) <= sum(each.bills for each in months):
        return
    earlier = Dataset(of_table(known, delivery.table))
    split = partial(_split_part, delivery, earlier, job.settings.compute.partition_rows)
    parts = job.run_here(f"compare {delivery.file_name}", split, range(delivery.parts))
    repeated = pd.concat(list(parts))
    if rows := int(repeated.sum()):
        bills = months_read([*known, delivery], delivery.table)
        repeats = Repeats(
            deliveries=repeated.index.unique().sort_values().tolist(),
            rows=rows,
            bills={str(month): summary.bills for month, summary in bills.items()},
        )
        write_record(delivery.folder / REPEATS, repeats)
        delivery.findings.append(UNCHANGED_ROWS(rows=rows))


def _split_part(delivery: Delivery, earlier: Dataset, partition_rows: int, part: int) -> pd.Series:
    """Write the part as two files, and count its unchanged rows by the delivery they repeat."""
    buckets = bucket_ranges(delivery.parts)[part]
    (staged,) = read_parts(delivery.folder, delivery.parts, buckets)
    rows = as_frame(staged).assign(delivery=delivery.number)
    repeated = np.full(len(rows), _CHANGED)
    for lot in bucket_ranges(math.ceil(earlier.row_count(delivery.table) / partition_rows)):
        shared = range(max(lot.start, buckets.start), min(lot.stop, buckets.stop))
        start, stop = rows["bucket"].searchsorted([shared.start, shared.stop])
        if start < stop:
            both = pd.concat([rows[start:stop], earlier.rows(delivery.table, shared)])
            id_column = DECLARATIONS[delivery.table].id_column
            repeated[start:stop] = _deliveries_repeated(both, id_column)[: stop - start]
    write_part(delivery.folder, part, staged.filter(pa.array(repeated == _CHANGED)))
    write_part(delivery.folder, part, staged.filter(pa.array(repeated != _CHANGED)), UNCHANGED)
    return pd.Series(repeated[repeated != _CHANGED]).value_counts()


def _deliveries_repeated(rows: pd.DataFrame, id_column: str) -> Array:
    """For each row, the earlier delivery that the newest one merely repeats there, if it does.

    Bills that share days may correct one another, so they are compared as a group: the new rows
    must be just those of the last delivery that had any in it.
    """
    owner, start = pd.factorize(rows[id_column])[0], start_days(rows)
    order = np.lexsort((start, owner))
    reach = previous(running_max(days_of(rows["period_end"])[order], owner[order]))
    group = np.empty(len(rows), int)
    group[order] = np.cumsum(~continues(owner[order]) | (start[order] >= reach)) - 1

    delivery = rows["delivery"].to_numpy(np.int64)
    is_new = delivery == delivery.max()
    last = np.full(group.max() + 1, _CHANGED)
    np.maximum.at(last, group[~is_new], delivery[~is_new])
    is_last = delivery == last[group]
    content = pd.util.hash_pandas_object(rows.drop(columns=[*BOOKKEEPING]), index=False).to_numpy()
    difference = np.zeros(len(last), np.uint64)
    np.add.at(difference, group[is_new], content[is_new])
    np.subtract.at(difference, group[is_last], content[is_last])
    return np.where(difference == 0, last, _CHANGED)[group]
