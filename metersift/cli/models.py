"""Commands that train, compare and choose models."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.invocation import Invocation, checked_month
from metersift.common.loading import loading_libraries

if TYPE_CHECKING:
    from metersift.store.workspace import Workspace
    from metersift.tracking.registry import Registry

RecipeName = Annotated[str | None, typer.Option(metavar="NAME", help="[default: train.recipe]")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is recorded, with your name.")]
_CHANGES_SHOWN = 5
_SHOWN = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "hit_rate_top_1pct": "hit rate, top 1 %",
    "hit_rate_top_10pct": "top 10 %",
}

commands = typer.Typer()


def checked_recipe(invocation: Invocation, name: str | None) -> str:
    from metersift.settings.recipes import load_recipe

    return load_recipe(name or invocation.settings().train.recipe, invocation.root).name


def show_figures(title: str, figures: Mapping[str, Mapping[str, float]]) -> None:
    from metersift.cli.terminal import show_table

    rows = [
        [name.replace("_", " "), *(f"{each.get(metric, float('nan')):.3f}" for metric in _SHOWN)]
        for name, each in figures.items()
    ]
    show_table([title, *_SHOWN.values()], rows)


@commands.command()
def train(
    context: typer.Context,
    recipe: RecipeName = None,
    until: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="The last month of inspections to use.")
    ] = None,
) -> None:
    """Search, evaluate and register a model, and promote it if it earns that."""
    name = checked_recipe(context.obj, recipe)
    show_figures(
        "held out", context.obj.run_flow("train", recipe=name, until=checked_month(until)).figures
    )


def open_registry(workspace: "Workspace") -> "Registry":
    with loading_libraries():
        from metersift.tracking.registry import Registry
        from metersift.tracking.tracker import Tracker

    return Registry(Tracker(workspace))


@commands.command()
def models(context: typer.Context) -> None:
    """List the registered model's versions, and the latest changes of champion."""
    from metersift.cli.terminal import say, show_table

    registry = open_registry(context.obj.workspace())
    versions = registry.versions()
    if not versions:
        say("No model is registered yet. Train one with 'metersift train'.")
        return
    tags = ("recipe", "month", "holdout_roc_auc", "holdout_average_precision", "decision")
    show_table(
        ["version", "recipe", "data through", "ROC AUC", "avg. precision", "gate"],
        [
            [f"{v.number}{' champion' * v.is_champion}", *(v.tags.get(t, "") for t in tags)]
            for v in versions
        ],
    )
    if changes := registry.changes()[-_CHANGES_SHOWN:]:
        rows = [
            [f"{c.at.astimezone():%Y-%m-%d %H:%M}", f"{c.action} to {c.version}", c.by, c.reason]
            for c in changes
        ]
        show_table(["when", "change", "by", "why"], rows)


@commands.command()
def promote(context: typer.Context, version: int, reason: Reason = "") -> None:
    """Make a version the champion, whatever its training decided. This accepts its leak alarms."""
    from metersift.cli.terminal import say

    workspace = context.obj.workspace()
    with workspace.locked(wait_seconds=2):
        registry = open_registry(workspace)
        registry.load(registry.version(version))
        registry.promote(version, reason)
    say(f"Version {version} is the champion. Published queues are unchanged.")


@commands.command()
def rollback(context: typer.Context, reason: Reason = "") -> None:
    """Make the previous champion the champion again."""
    from metersift.cli.terminal import say

    workspace = context.obj.workspace()
    with workspace.locked(wait_seconds=2):
        version = open_registry(workspace).roll_back(reason)
    say(f"Version {version} is the champion again. Published queues are unchanged.")
