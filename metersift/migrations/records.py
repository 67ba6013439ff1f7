"""The small files of formats 1 and 2: settings, deliveries' manifests and announcements."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from metersift.common.errors import MetersiftError
from metersift.settings import SETTINGS_FILE, yaml_text
from metersift.settings.validation import read_yaml
from metersift.store.deliveries import MANIFEST
from metersift.store.files import write_text
from metersift.store.runs import ADDRESSES
from metersift.store.workspace import Workspace


@contextmanager
def edited_json(path: Path) -> Iterator[dict[str, Any]]:
    """Yields the file's content, and writes it back if the block changed it."""
    try:
        before = json.loads(path.read_bytes())
    except ValueError:
        raise MetersiftError(f"{path} is damaged.", "Restore it from a backup.") from None
    yield (content := deepcopy(before))
    if content != before:
        write_text(path, json.dumps(content, indent=1, ensure_ascii=False))


def convert_settings(workspace: Workspace) -> None:
    """`queue.language` becomes `language`. Where both were set, it was the one that counted."""
    path = workspace / SETTINGS_FILE
    settings: Any = read_yaml(path, keep_comments=True) if path.exists() else {}
    queue = settings.get("queue")
    if not (isinstance(queue, dict) and "language" in queue):
        return
    language = queue["language"]
    if settings["queue"].fa.flow_style():
        del queue["language"]
        text = yaml_text.dump(settings)
    else:
        # The line is commented out: deleting its key would take the comments below it along.
        text = _with_queue_language_as_a_comment(yaml_text.dump(settings))
    settings = yaml_text.load(text, keep_comments=True)
    if language:
        settings["language"] = language
    write_text(path, yaml_text.dump(settings))


def _with_queue_language_as_a_comment(text: str) -> str:
    line, _ = yaml_text.load(text, keep_comments=True)["queue"].lc.key("language")
    lines = text.split("\n")
    lines[line] = re.sub(r"^ *", r"\g<0># now outside this section: ", lines[line])
    return "\n".join(lines)


def convert_deliveries(workspace: Workspace) -> None:
    """An override of `truncated_export` that names no months vouched for all the delivery's."""
    for path in workspace.root.glob(f"data/*/*/{MANIFEST}"):
        with edited_json(path) as delivery:
            if delivery.get("short_months") is None:
                is_vouched_for = "truncated_export" in delivery["overrides"]
                delivery["short_months"] = list(delivery["months"]) if is_vouched_for else []


def forget_old_addresses(workspace: Workspace) -> None:
    """They are those of an older release's `serve`, which cannot run this workspace any more."""
    (workspace / ADDRESSES).unlink(missing_ok=True)
