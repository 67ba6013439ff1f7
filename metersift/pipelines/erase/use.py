"""Erased customers' use, kept under no name so that their areas still balance.

It lies beside each delivery of bills or customers, laid out as a small delivery of its own. So it
is corrected and withdrawn as any bill is, and only those who ask for `erased_use` ever see it.
"""

from collections.abc import Sequence

import pandas as pd

from metersift.common.arrays import texts
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery, MonthSummary
from metersift.store.erased import Erased
from metersift.store.files import commit
from metersift.store.parts import as_arrow, buckets_of, write_part
from metersift.store.workspace import Workspace
from metersift.tables import BOOKKEEPING

TABLES = ("readings", "customers")
_FOLDER = "_erased"
_OF_A_RECORD = ("transformer", "feeder", "is_active", "valid_from", "known_on")
_NOT_OF_A_BILL = ("meter_status", "reader_remark", "payment_rating", *BOOKKEEPING)


def erased_use(deliveries: Sequence[Delivery]) -> Dataset:
    """The bills and records that these deliveries keep. An id is the number of a receipt."""
    # Their bills are in no month's summary, so any month may hold one.
    months = {month: MonthSummary() for each in deliveries for month in each.months}
    layout = {"parts": 1, "carries": [], "rows_carried": 0, "months": months}
    return Dataset(
        [
            each.model_copy(update={"folder": each.folder / _FOLDER, **layout})
            for each in deliveries
            if any((each.folder / _FOLDER).glob("*.parquet"))
        ]
    )


def keep_use(workspace: Workspace, delivery: Delivery, rows: pd.DataFrame) -> None:
    """Keeps what the balance needs of a delivery's rows of erased customers.

    What is kept already stands: after a crash, some of its rows may have left the delivery.
    """
    rows = _nameless(rows, delivery, Erased.of(workspace))
    kept = erased_use([delivery]).rows(delivery.table).drop(columns="delivery")
    if len(kept):
        new = rows[~rows["customer_id"].isin(kept["customer_id"])]
        rows = pd.concat([kept, new], ignore_index=True)
    rows["bucket"] = buckets_of(pd.Index(rows["customer_id"]))
    with workspace.staging() as scratch:
        write_part(scratch, 0, as_arrow(rows.sort_values("bucket", kind="stable")))
        for part in scratch.glob("*.parquet"):
            commit(part, delivery.folder / _FOLDER / part.name)


def _nameless(rows: pd.DataFrame, delivery: Delivery, erased: Erased) -> pd.DataFrame:
    ids = texts(rows, "customer_id")
    if delivery.table == "customers":
        kept = rows.filter(_OF_A_RECORD)
    else:
        kept = rows.drop(columns=list(_NOT_OF_A_BILL), errors="ignore")
    if "meter_id" in kept:
        # A later bill must still be known for the same meter's.
        meters = ids + "\n" + texts(kept, "meter_id").str.lower()
        kept = kept.assign(meter_id=meters.map(erased.digest, na_action="ignore").astype("str"))
    numbers = {each: str(erased.number_of(each)) for each in ids.unique()}
    return kept.assign(customer_id=ids.map(numbers).astype("str"))
