"""A delivery's rows, less those that a later delivery took back."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from metersift.store.deliveries import Delivery
from metersift.store.parts import read_parts

SHEET_CODE = "sheet_code"


def rows_standing(
    delivery: Delivery,
    among: Sequence[Delivery],
    buckets: range,
    columns: list[str] | None = None,
    only: pa.Array | None = None,
) -> Iterator[pa.Table]:
    """Only a delivery that is `among` these replaces rows, so withdrawing it brings them back."""
    replaced = [code for later in among for code in later.replaces.get(delivery.id, ())]
    if not replaced:
        yield from read_parts(delivery.folder, delivery.parts, buckets, columns, only)
        return
    for part in read_parts(delivery.folder, delivery.parts, buckets, only=only):
        standing = part.filter(pc.invert(pc.is_in(part[SHEET_CODE], pa.array(replaced))))
        yield standing.select([*columns, "bucket"]) if columns else standing
