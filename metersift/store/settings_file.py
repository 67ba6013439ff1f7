"""Adding to the workspace's metersift.yaml, and keeping the comments in it."""

from collections.abc import Mapping

from metersift.settings import SETTINGS_FILE, yaml_text
from metersift.settings.sources import Source
from metersift.store.files import write_text
from metersift.store.workspace import Workspace


def write_sources(workspace: Workspace, sources: Mapping[str, Source]) -> str:
    """Each replaces any source of its name. Gives them as YAML."""
    path = workspace / SETTINGS_FILE
    added = {name: each.model_dump(exclude_defaults=True) for name, each in sources.items()}
    section = yaml_text.dump({"sources": added})
    before = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    if (content := yaml_text.load(before, keep_comments=True)) is None:  # It holds only comments.
        write_text(path, f"{before}\n{section}")
    else:
        content["sources"] = content.get("sources") or {}
        content["sources"].update(added)
        write_text(path, yaml_text.dump(content))
    return section
