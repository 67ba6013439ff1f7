"""The registered model: its versions, its champion, and the champions before it."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from metersift.common.errors import MetersiftError, UsageError
from metersift.tracking.location import CHAMPION, MODEL_NAME
from metersift.tracking.tracker import Run, Tracker

if TYPE_CHECKING:
    from metersift.modelling.model import TheftModel

_HISTORY_TAG = "champions"


@dataclass(frozen=True)
class Version:
    number: int
    created_at: datetime
    run_id: str
    is_champion: bool
    tags: Mapping[str, str]


class Registry:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._client = tracker, tracker.client

    def _model(self) -> Any:
        found = self._client.search_registered_models(f"name = '{MODEL_NAME}'")
        return self._client.get_registered_model(MODEL_NAME) if found else None

    def versions(self) -> list[Version]:
        with self._tracker.explaining():
            if (model := self._model()) is None:
                return []
            stored = self._client.search_model_versions(f"name = '{MODEL_NAME}'")
        champion = int(model.aliases.get(CHAMPION, 0))
        versions = [
            Version(
                int(each.version),
                datetime.fromtimestamp(each.creation_timestamp / 1000, UTC),
                str(each.run_id),
                int(each.version) == champion,
                each.tags,
            )
            for each in stored
        ]
        return sorted(versions, key=lambda version: version.number)

    def champion(self) -> Version | None:
        return next((version for version in self.versions() if version.is_champion), None)

    def version(self, number: int) -> Version:
        for version in self.versions():
            if version.number == number:
                return version
        raise UsageError(f"There is no model version {number}.", "See 'metersift models'.")

    def register(self, run: Run, model: "TheftModel", card: str, tags: Mapping[str, object]) -> int:
        from metersift.tracking.flavour import save_model

        with tempfile.TemporaryDirectory() as folder:
            save_model(model, Path(folder) / "model")
            self._client.log_artifacts(run.id, folder)
        if self._model() is None:
            description = "Ranks customers for inspection. A score is a reason to visit, not proof."
            self._client.create_registered_model(MODEL_NAME, description=description)
        version = self._client.create_model_version(
            MODEL_NAME,
            f"{run.artifact_uri}/model",
            run.id,
            {key: str(value) for key, value in tags.items()},
            description=card[:4900],
        )
        return int(version.version)

    def tag(self, number: int, key: str, value: object) -> None:
        with self._tracker.explaining():
            self._client.set_model_version_tag(MODEL_NAME, str(number), key, str(value))

    def load(self, version: Version) -> "TheftModel":
        from metersift.tracking.flavour import load_model

        with self._tracker.explaining(), tempfile.TemporaryDirectory() as folder:
            try:
                path = self._client.download_artifacts(version.run_id, "model", folder)
                return load_model(Path(path))
            except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile) as error:
                raise MetersiftError(
                    f"The files of model version {version.number} cannot be read ({error}).",
                    "Restore mlartifacts from a backup, or use 'metersift rollback'.",
                ) from None

    def promote(self, number: int) -> None:
        self.version(number)
        self._crown([*(each for each in self._champions() if each != number), number])

    def roll_back(self) -> int:
        """Make the champion before this one the champion again."""
        known = {version.number for version in self.versions()}
        earlier = [number for number in self._champions()[:-1] if number in known]
        if not earlier:
            raise MetersiftError(
                "There is no earlier champion to go back to.",
                "Choose a version with 'metersift promote VERSION'.",
            )
        self._crown(earlier)
        return earlier[-1]

    def _champions(self) -> list[int]:
        """Oldest first, ending with the current one even if the alias was moved in MLflow's UI."""
        if (champion := self.champion()) is None:
            return []
        with self._tracker.explaining():
            history: list[int] = json.loads(self._model().tags.get(_HISTORY_TAG, "[]"))
        return [*(number for number in history if number != champion.number), champion.number]

    def _crown(self, history: list[int]) -> None:
        with self._tracker.explaining():
            self._client.set_registered_model_tag(MODEL_NAME, _HISTORY_TAG, json.dumps(history))
            self._client.set_registered_model_alias(MODEL_NAME, CHAMPION, str(history[-1]))
