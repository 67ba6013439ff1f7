"""erased/: a receipt for each erased customer. It holds a salted digest in place of the id."""

import hashlib
import secrets
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from metersift.store.deliveries import Note
from metersift.store.files import read_record, write_record
from metersift.store.workspace import Workspace

FOLDER = "erased"


class Receipt(BaseModel):
    """Until it has a `finished_at` it has the `customer_id`, so that any command can finish it."""

    number: int
    asked: Note
    customer_id: str | None = None
    finished_at: datetime | None = None
    removed: dict[str, int] = {}
    remains: list[str] = []
    salt: str
    id_digest: str


@dataclass(frozen=True)
class Erased:
    """The customers whom a workspace has erased. All its receipts share one salt."""

    receipts: tuple[Receipt, ...] = ()

    @classmethod
    def of(cls, workspace: Workspace) -> "Erased":
        paths = sorted((workspace / FOLDER).glob("*.json"))
        return cls(tuple(read_record(path, Receipt) for path in paths))

    @property
    def unfinished(self) -> list[Receipt]:
        return [each for each in self.receipts if not each.finished_at]

    @property
    def version(self) -> Hashable:
        """For caches. An erasure edits deliveries in place, so it counts as it starts and ends."""
        return tuple(each.finished_at for each in self.receipts)

    def digest(self, text: str) -> str:
        return _digest(text, self.receipts[0].salt)

    def among(self, ids: Iterable[str]) -> list[str]:
        digests = {each.id_digest for each in self.receipts}
        return [each for each in ids if self.digest(each) in digests] if digests else []

    def number_of(self, customer_id: str) -> int:
        digest = self.digest(customer_id)
        return next(each.number for each in self.receipts if each.id_digest == digest)

    def receipt_for(self, customer_id: str, asked: Note) -> Receipt:
        """An unfinished one: that of an earlier attempt, or a new one."""
        salt = self.receipts[0].salt if self.receipts else secrets.token_hex(16)
        digest = _digest(customer_id, salt)
        new = Receipt(number=len(self.receipts) + 1, asked=asked, salt=salt, id_digest=digest)
        receipt = next((each for each in self.receipts if each.id_digest == digest), new)
        return receipt.model_copy(update={"customer_id": customer_id, "finished_at": None})


def _digest(text: str, salt: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16, key=salt.encode()).hexdigest()


def keep_receipt(workspace: Workspace, receipt: Receipt) -> Path:
    path = workspace / FOLDER / f"receipt-{receipt.number:04d}.json"
    write_record(path, receipt)
    return path
