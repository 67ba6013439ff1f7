"""The jobs of a server that outlives changes to the settings."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from pathlib import Path

from metersift.pipelines.job import Job
from metersift.settings import SETTINGS_FILE, load_settings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import deliveries_in_use
from metersift.store.erased import Erased
from metersift.store.workspace import Workspace


class _ServedJob(Job):
    """Reads the deliveries' manifests only when they change, since years bring hundreds."""

    @property
    def dataset(self) -> Dataset:
        stored = frozenset(self.workspace.root.glob("data/*/*"))
        erasures = Erased.of(self.workspace).version
        return _dataset(self.workspace, stored, self.workspace.journal.exists(), erasures)


@lru_cache(maxsize=2)
def _dataset(workspace: Workspace, *_version: Hashable) -> Dataset:
    return Dataset(deliveries_in_use(workspace))


class ServedWorkspace:
    """Unlike `reading`, it converts and repairs nothing, so it never takes the workspace's lock."""

    def __init__(self, root: Path, overrides: Sequence[str] = ()) -> None:
        self._workspace, self._overrides = Workspace.open(root), overrides
        self._job = lru_cache(maxsize=8)(self._new_job)

    def job(self, language: str | None = None) -> Job:
        """On the settings as they are now, in `language` if one is given. Threads share it."""
        file = self._workspace / SETTINGS_FILE
        return self._job(file.read_bytes() if file.exists() else b"", language)

    def _new_job(self, _settings_text: bytes, language: str | None) -> Job:
        settings = load_settings(self._workspace.root, self._overrides)
        # The workspace's own language may come with a country, whose numbers and dates then stay.
        if language and not settings.language.startswith(language):
            settings = settings.changed({"language": language})
        return _ServedJob(self._workspace, settings, may_write=False)
