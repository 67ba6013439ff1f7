"""Adding to the workspace's metersift.yaml, and keeping the comments in it."""

from collections.abc import Mapping
from io import StringIO

from ruamel.yaml import YAML

from metersift.settings import SETTINGS_FILE
from metersift.settings.sources import Source
from metersift.store.files import write_text
from metersift.store.workspace import Workspace


def write_sources(workspace: Workspace, sources: Mapping[str, Source]) -> str:
    """Each replaces any source of its name. Gives them as YAML."""
    path, yaml = workspace / SETTINGS_FILE, YAML()
    # The version that the settings are read by, so that a header such as 'No' is quoted.
    yaml.version, yaml.preserve_quotes = (1, 1), True

    def dumped(content: object) -> str:
        yaml.dump(content, text := StringIO())
        return text.getvalue().removeprefix("%YAML 1.1\n---\n")

    added = {name: each.model_dump(exclude_defaults=True) for name, each in sources.items()}
    before = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    if (content := yaml.load(before)) is None:  # It holds only comments.
        write_text(path, f"{before}\n{dumped({'sources': added})}")
    else:
        content["sources"] = content.get("sources") or {}
        content["sources"].update(added)
        write_text(path, dumped(content))
    return dumped({"sources": added})
