"""The folder that holds one utility's settings, data, models and queues."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from metersift.common.errors import MetersiftError, UsageError, disk_full
from metersift.settings import CONF, SETTINGS_FILE
from metersift.store.files import read_record, write_text
from metersift.store.journal import undo_unfinished

FORMAT_VERSION = 4
WORKSPACE_VARIABLE, OVERRIDES_VARIABLE = "METERSIFT_WORKSPACE", "METERSIFT_SERVED_WITH"
_LEAST_FREE_BYTES = 20 * 2**20
_FORMAT_FILE = "format.json"


class _Format(BaseModel):
    """While a conversion is unfinished, the new number already keeps older releases out."""

    format_version: int
    converting_from: int | None = None


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, root: Path) -> "Workspace":
        """The workspace as it is. Commands go through `migrations.upgraded`."""
        if not cls.exists(root):
            raise UsageError(
                f"There is no workspace at {root}.",
                "Create one with 'metersift init', or name another with --workspace.",
            )
        workspace = cls(root.resolve())
        if (version := workspace._format.format_version) > FORMAT_VERSION:
            raise MetersiftError(
                f"The workspace has format {version}; this metersift reads up to {FORMAT_VERSION}.",
                "Upgrade metersift.",
            )
        return workspace

    @classmethod
    def open_or_create(cls, root: Path) -> "Workspace":
        if not cls.exists(root):
            for folder in ("", "inbox", "data", "quarantine", "queue"):
                (root / folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(root / ".lock"):
                if not (root / SETTINGS_FILE).exists():
                    write_text(root / SETTINGS_FILE, _commented_defaults())
                cls(root).record_format()
        return cls.open(root)

    @staticmethod
    def exists(root: Path) -> bool:
        return (root / _FORMAT_FILE).is_file()

    @property
    def _format(self) -> _Format:
        return read_record(self / _FORMAT_FILE, _Format)

    @property
    def format_version(self) -> int:
        """The old format, until a conversion has ended."""
        stored = self._format
        return stored.converting_from or stored.format_version

    def record_format(self, converting_from: int | None = None) -> None:
        record = _Format(format_version=FORMAT_VERSION, converting_from=converting_from)
        write_text(self / _FORMAT_FILE, record.model_dump_json(indent=1, exclude_none=True))

    @property
    def journal(self) -> Path:
        """Exists only while deliveries are being stored, or after a crash at that moment."""
        return self / "storing.json"

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    @contextmanager
    def locked(self, wait_seconds: float = 0) -> Iterator[None]:
        """One writer at a time. The system drops the lock when its holder dies, however it dies."""
        lock = FileLock(self / ".lock", is_singleton=True)
        try:
            lock.acquire(timeout=wait_seconds)
        except Timeout:
            raise MetersiftError(
                "Another run is using this workspace.", "Try again when it has ended."
            ) from None
        try:
            if lock.lock_counter == 1:
                shutil.rmtree(self / ".staging", ignore_errors=True)
                undo_unfinished(self.journal)
            yield
        finally:
            lock.release()

    def require_space(self) -> None:
        if shutil.disk_usage(self.root).free < _LEAST_FREE_BYTES:
            raise disk_full()

    def is_held(self, lock_name: str = ".lock") -> bool:
        try:
            with FileLock(self / lock_name, timeout=0):
                return False
        except Timeout:
            return True

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A scratch folder on the workspace's own disk, so that results move in by renaming."""
        (self / ".staging").mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self / ".staging", ignore_cleanup_errors=True) as path:
            yield Path(path)


def _commented_defaults() -> str:
    lines = (CONF / "default.yaml").read_text(encoding="utf-8").splitlines()
    heading = "# These are the defaults. To change one, uncomment it and its section's name.\n\n"
    return heading + "".join(f"# {line}\n" if line else "\n" for line in lines)
