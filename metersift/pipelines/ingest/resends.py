"""Files that were delivered before, byte for byte."""

import json
from collections.abc import Sequence

from metersift.settings.sources import Upload
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery, of_table
from metersift.store.files import digest_of
from metersift.store.parts import bucket_ranges
from metersift.tables import DECLARATIONS

_NOT_HOW_IT_IS_READ = {"table", "files", "query", "new_by"}


def fingerprint(upload: Upload, sha256: str) -> str:
    """The same bytes, read the same way, have the same fingerprint. It ends a delivery's id."""
    how = upload.source.model_dump(exclude=_NOT_HOW_IT_IS_READ, exclude_defaults=True)
    return digest_of(sha256, upload.table, json.dumps(how, sort_keys=True))[:10]


def twin_in_force(
    own: str, known: Sequence[Delivery], still_to_come: Sequence[str]
) -> Delivery | None:
    """The delivery with this fingerprint, unless a correction since has made the file news again.

    A correction that is itself sent again, after this file, has the last word either way.
    """
    twins = [each for each in known if each.fingerprint == own]
    if not twins:
        return None
    twin = twins[-1]
    since = [each for each in of_table(known, twin.table) if each.number > twin.number]
    if any(each.fingerprint not in still_to_come and _corrects(each, twin) for each in since):
        return None
    return twin


def _corrects(later: Delivery, earlier: Delivery) -> bool:
    """Whether the two speak of one thing: the same customer or asset, on the same date."""
    table = DECLARATIONS[later.table]
    if table.is_metered and earlier.months.keys().isdisjoint(later.months):
        return False
    required = {group[0] for group in table.required}
    key = [name for name in table.key if name in required]
    for buckets in bucket_ranges(max(later.parts, earlier.parts)):
        old, new = (
            Dataset([each]).rows(table.name, buckets, key)[key].drop_duplicates()
            for each in (earlier, later)
        )
        if len(old.merge(new)):
            return True
    return False
