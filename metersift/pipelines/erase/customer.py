"""Who is being erased, and whether a text or a file names them."""

import mmap
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from metersift.common.arrays import texts
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery, all_deliveries
from metersift.store.workspace import Workspace
from metersift.tables import DECLARATIONS

# A shorter word, such as the id 120, also stands in text as a plain number.
_DISTINCTIVE_LETTERS = 6


@dataclass(frozen=True)
class Customer:
    """`rows` are theirs in all tables and deliveries, one below the other."""

    id: str
    rows: pd.DataFrame

    @classmethod
    def of(cls, workspace: Workspace, customer_id: str) -> "Customer":
        found = [rows_of(customer_id, each) for each in deliveries_of_customers(workspace)]
        return cls(customer_id, pd.concat(found, ignore_index=True) if found else pd.DataFrame())

    def values(self, *columns: str) -> set[str]:
        return {value for name in columns for value in texts(self.rows, name).dropna()}

    @property
    def details(self) -> list[str]:
        """Names, addresses and meters. Others may share them, so no row goes by these."""
        return sorted(self.values("name", "address", "meter_id"))

    @property
    def has_distinctive_id(self) -> bool:
        return len(self.id) >= _DISTINCTIVE_LETTERS

    def is_named_in(self, text: str) -> bool:
        words = (each for each in (self.id, *self.details) if len(each) >= _DISTINCTIVE_LETTERS)
        return any(has_word(text, each) for each in words)

    def is_in_bytes_of(self, path: Path) -> bool:
        """Whether the file holds the id, if that is long enough to tell."""
        if not (self.has_distinctive_id and path.stat().st_size):
            return False
        whole_id = rb"(?<![0-9A-Za-z.])" + re.escape(self.id.encode()) + rb"(?![0-9A-Za-z-])"
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data.find(self.id.encode()) >= 0 and bool(re.search(whole_id, data))


def has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text, re.IGNORECASE))


def deliveries_of_customers(workspace: Workspace) -> list[Delivery]:
    """The withdrawn ones too."""
    stored = all_deliveries(workspace)
    return [each for each in stored if DECLARATIONS[each.table].id_column == "customer_id"]


def rows_of(customer_id: str, delivery: Delivery) -> pd.DataFrame:
    return Dataset([delivery]).of_customers([customer_id]).rows(delivery.table)
