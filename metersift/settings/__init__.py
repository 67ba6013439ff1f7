"""Settings, layered: packaged defaults < the workspace's file < environment < `--set`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from metersift.common.errors import UsageError
from metersift.settings.sections import Settings
from metersift.settings.validation import CONF, merged, nested, read_yaml, validated

__all__ = ["CONF", "SETTINGS_FILE", "Settings", "default_settings", "load_settings"]

SETTINGS_FILE = "metersift.yaml"

# Only a description of the variables, METERSIFT_SECTION__KEY, for pydantic-settings to read by.
_FromEnvironment = type("_FromEnvironment", (Settings, BaseSettings), {"__module__": __name__})


@cache
def default_settings() -> Settings:
    return validated(Settings, read_yaml(CONF / "default.yaml"), "setting")


def load_settings(workspace: Path | None = None, overrides: Sequence[str] = ()) -> Settings:
    layers = [read_yaml(CONF / "default.yaml")]
    if workspace and (workspace / SETTINGS_FILE).exists():
        layers.append(read_yaml(workspace / SETTINGS_FILE))
    try:
        variables = EnvSettingsSource(
            _FromEnvironment, env_prefix="METERSIFT_", env_nested_delimiter="__"
        )()
    except SettingsError as error:
        raise UsageError(f"A METERSIFT_ variable is wrong: {error}.", "Lists are JSON.") from None
    return validated(Settings, merged([*layers, variables, *map(nested, overrides)]), "setting")
