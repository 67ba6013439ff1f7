"""erased/: a receipt for each erased customer. It holds a salted digest, and never the id."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from metersift.store.deliveries import Note
from metersift.store.files import read_record, write_record
from metersift.store.workspace import Workspace

FOLDER = "erased"


class Receipt(BaseModel):
    """`finished_at` is missing while the work is under way, or if it was cut off."""

    number: int
    asked: Note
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

    def among(self, ids: Iterable[str]) -> list[str]:
        if not self.receipts:
            return []
        salt, digests = self.receipts[0].salt, {each.id_digest for each in self.receipts}
        return [each for each in ids if _digest(each, salt) in digests]

    def receipt_for(self, customer_id: str, asked: Note) -> Receipt:
        """The one from an earlier attempt, or a new one."""
        salt = self.receipts[0].salt if self.receipts else secrets.token_hex(16)
        digest = _digest(customer_id, salt)
        new = Receipt(number=len(self.receipts) + 1, asked=asked, salt=salt, id_digest=digest)
        return next((each for each in self.receipts if each.id_digest == digest), new)


def _digest(customer_id: str, salt: str) -> str:
    return hashlib.blake2b(customer_id.encode(), digest_size=16, key=salt.encode()).hexdigest()


def keep_receipt(workspace: Workspace, receipt: Receipt) -> Path:
    path = workspace / FOLDER / f"receipt-{receipt.number:04d}.json"
    write_record(path, receipt)
    return path
