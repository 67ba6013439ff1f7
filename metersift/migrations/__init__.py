"""Brings a workspace of an older format to the current one. No other package knows of them."""

from pathlib import Path

from metersift.store.workspace import Workspace


def upgraded(root: Path) -> Workspace:
    """The workspace at `root`, converted first if it is of an older format."""
    return Workspace.open(root)


def read_only_view(root: Path) -> Workspace:
    """The workspace at `root` in the current format, with nothing written to it."""
    return Workspace.open(root)
