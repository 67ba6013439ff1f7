"""A cache of the recent readings, and of the totals of the old ones. It is safe to delete."""

import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field

from metersift.common.errors import MetersiftError
from metersift.store.files import commit, read_record, write_record
from metersift.store.parts import as_arrow, as_frame, buckets_of, read_parts, write_part
from metersift.store.workspace import Workspace

DERIVED = "derived"
_FOLDER, _MANIFEST = "settled", "_manifest.json"


class CachedHistory(BaseModel):
    """`key` stands for all else that it was made from. It serves from `cutoff` on."""

    key: str
    deliveries: list[str]
    cutoff: int
    parts: int
    rows: int
    bytes_on_disk: int = 0
    folder: Path = Field(default=Path(), exclude=True)

    def read(self, name: str, buckets: range, only: pa.Array | None) -> pd.DataFrame:
        parts = read_parts(self.folder / name, self.parts, buckets, only=only)
        return as_frame(pa.concat_tables(parts, promote_options="permissive"))


def write_history_part(folder: Path, name: str, part: int, rows: pd.DataFrame) -> None:
    customer, ids = pd.factorize(rows["customer_id"])
    rows = rows.assign(bucket=buckets_of(ids)[customer]).sort_values("bucket", kind="stable")
    write_part(folder / name, part, as_arrow(rows))


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*/*.parquet"))


def stored_history(workspace: Workspace) -> CachedHistory | None:
    """None unless it is all there."""
    folder = workspace / DERIVED / _FOLDER
    with suppress(OSError, MetersiftError):
        history = read_record(folder / _MANIFEST, CachedHistory)
        if history.bytes_on_disk == _size(folder):
            return history.model_copy(update={"folder": folder})
    return None


def keep_history(workspace: Workspace, history: CachedHistory, staged: Path) -> CachedHistory:
    folder = workspace / DERIVED / _FOLDER
    write_record(staged / _MANIFEST, history.model_copy(update={"bytes_on_disk": _size(staged)}))
    shutil.rmtree(folder, ignore_errors=True)
    commit(staged, folder)
    return history.model_copy(update={"folder": folder})
