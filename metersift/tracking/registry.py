"""The registered model: its versions, its champion, and the champions before it."""

import json
import tempfile
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from mlflow.exceptions import MlflowException

from metersift.common.errors import MetersiftError, UsageError
from metersift.tracking import promotions
from metersift.tracking.location import CHAMPION, MODEL_NAME
from metersift.tracking.promotions import Action, Change, mlflow_user
from metersift.tracking.tracker import DESCRIPTION, Run, Tracker
from metersift.tracking.versions import PURPOSE, Version, head_to_head, model_page, version_page

if TYPE_CHECKING:
    from metersift.modelling.model import TheftModel

__all__ = ["Registry", "Version"]

_HISTORY_TAG, FORMAT_TAG = "champions", "format"
DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile, zlib.error)


class Registry:
    """The method's own code is imported only to store or load a model."""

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
                each.description or "",
            )
            for each in stored
        ]
        return sorted(versions, key=lambda version: version.number)

    def champion_number(self) -> int | None:
        with self._tracker.explaining():
            model = self._model()
        return int(model.aliases[CHAMPION]) if model and CHAMPION in model.aliases else None

    def champion(self) -> Version | None:
        return next((version for version in self.versions() if version.is_champion), None)

    def version(self, number: int) -> Version:
        for version in self.versions():
            if version.number == number:
                return version
        raise UsageError(f"There is no model version {number}.", "See 'metersift models'.")

    def changes(self) -> list[Change]:
        return promotions.changes(self._tracker)

    def register(self, run: Run, model: "TheftModel", card: str, tags: Mapping[str, object]) -> int:
        from metersift.modelling.stored import FORMAT
        from metersift.tracking.flavour import save_model

        with tempfile.TemporaryDirectory() as folder:
            save_model(model, Path(folder) / "model")
            self._client.log_artifacts(run.id, folder)
        if self._model() is None:
            self._client.create_registered_model(MODEL_NAME, description=PURPOSE)
        texts = {key: str(value) for key, value in {**tags, FORMAT_TAG: FORMAT}.items()}
        source = f"{run.artifact_uri}/model"
        version = self._client.create_model_version(
            MODEL_NAME, source, run.id, texts, description=card[:4900]
        )
        self._show(self.version(int(version.version)), [])
        return int(version.version)

    def tag(self, number: int, key: str, value: object) -> None:
        with self._tracker.explaining():
            self._client.set_model_version_tag(MODEL_NAME, str(number), key, str(value))

    def load(self, version: Version) -> "TheftModel":
        from metersift.modelling.stored import FORMAT
        from metersift.tracking.flavour import load_model

        with self._tracker.explaining(), tempfile.TemporaryDirectory() as folder:
            try:
                artifacts = self._tracker.artifacts_of(version.run_id)
                return load_model(Path(artifacts.download_artifacts("model", folder)))
            except DAMAGE as error:
                remedy = "Restore mlartifacts from a backup, or use 'metersift rollback'."
                if int(version.tags.get(FORMAT_TAG, 0)) < FORMAT:
                    remedy = "An earlier release stored it. Convert it with 'metersift upgrade'."
                cause = f"The files of model version {version.number} cannot be read ({error})."
                raise MetersiftError(cause, remedy) from None

    def promote(self, number: int, reason: str = "", by: str = "") -> None:
        self.version(number)
        earlier = [each for each in self._champions() if each != number]
        self._make_champion([*earlier, number], "promotion", reason, by)

    def roll_back(self, reason: str = "", by: str = "") -> int:
        """Make the champion before this one the champion again."""
        known = {version.number for version in self.versions()}
        earlier = [number for number in self._champions()[:-1] if number in known]
        if not earlier:
            raise MetersiftError(
                "There is no earlier champion to go back to.",
                "Choose a version with 'metersift promote VERSION'.",
            )
        self._make_champion(earlier, "rollback", reason, by)
        return earlier[-1]

    def retire(self, unsound: Collection[int], reason: str) -> int | None:
        """Go back to the latest champion that is not among these, or else to none."""
        sound = {version.number for version in self.versions()} - set(unsound)
        earlier = [number for number in self._champions() if number in sound]
        self._make_champion(earlier, "rollback", reason, "metersift")
        return earlier[-1] if earlier else None

    def _champions(self) -> list[int]:
        """Oldest first, ending with the current one even if the alias was moved in MLflow's UI."""
        if (champion := self.champion()) is None:
            return []
        with self._tracker.explaining():
            history: list[int] = json.loads(self._model().tags.get(_HISTORY_TAG, "[]"))
        return [*(number for number in history if number != champion.number), champion.number]

    def _make_champion(self, history: list[int], action: Action, reason: str, by: str) -> None:
        before = self.champion()
        replaced = before.number if before else None
        version, who = history[-1] if history else 0, by or mlflow_user()
        change = Change(action, version, replaced, who, datetime.now(UTC), reason)
        with promotions.recorded(self._tracker, change):
            self._client.set_registered_model_tag(MODEL_NAME, _HISTORY_TAG, json.dumps(history))
            if version:
                self._client.set_registered_model_alias(MODEL_NAME, CHAMPION, str(version))
            else:
                self._client.delete_registered_model_alias(MODEL_NAME, CHAMPION)
        self.update_pages()

    def update_pages(self) -> None:
        """Make MLflow's pages list the changes of champion."""
        changes, versions = self.changes(), self.versions()
        with self._tracker.explaining():
            if versions:
                self._client.update_registered_model(MODEL_NAME, model_page(changes))
            for version in versions:
                self._show(version, changes)

    def _show(self, version: Version, changes: list[Change]) -> None:
        """Bring the pages of a version and of its training up to date."""
        page = version_page(version, changes)
        if page == version.description:
            return
        # Someone may have deleted the run; the version stands without it.
        with suppress(MlflowException):
            self._client.set_tag(version.run_id, DESCRIPTION, page)
            label = f"v{version.number}: {head_to_head(version)}"
            self._client.set_tag(version.run_id, "standing", label)
        self._client.update_model_version(MODEL_NAME, str(version.number), page)
