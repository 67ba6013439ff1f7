"""Commands that train, compare and choose models."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.invocation import Invocation, checked_month
from metersift.loading import loading_libraries

if TYPE_CHECKING:
    from metersift.store.workspace import Workspace
    from metersift.tracking.registry import Registry

Refit = StrEnum("Refit", ["never", "quarterly", "monthly"])
RecipeName = Annotated[str | None, typer.Option(metavar="NAME", help="[default: train.recipe]")]
Folder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="[default: the workspace's reports/]")
]
_SHOWN = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "hit_rate_top_1pct": "hit rate, top 1 %",
    "hit_rate_top_10pct": "top 10 %",
}


def _checked_recipe(invocation: Invocation, name: str | None) -> str:
    from metersift.recipes import load_recipe

    return load_recipe(name or invocation.settings().train.recipe, invocation.root).name


def _show_figures(title: str, figures: Mapping[str, Mapping[str, float]]) -> None:
    from metersift.cli.terminal import show_table

    rows = [
        [name.replace("_", " "), *(f"{each.get(metric, float('nan')):.3f}" for metric in _SHOWN)]
        for name, each in figures.items()
    ]
    show_table([title, *_SHOWN.values()], rows)


def train(
    context: typer.Context,
    recipe: RecipeName = None,
    until: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="The last month of inspections to use.")
    ] = None,
) -> None:
    """Search, evaluate and register a model, and promote it if it passes the gate."""
    name = _checked_recipe(context.obj, recipe)
    _show_figures(
        "held out", context.obj.run_flow("train", recipe=name, until=checked_month(until)).figures
    )


def backtest(
    context: typer.Context,
    first: Annotated[str | None, typer.Option("--from", metavar="YYYY-MM")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="YYYY-MM")] = None,
    recipe: RecipeName = None,
    refit: Refit = Refit.quarterly,
    out: Folder = None,
) -> None:
    """Replay history month by month, beside the baselines. By default, the last twelve months."""
    card = context.obj.run_flow(
        "backtest",
        first=checked_month(first),
        last=checked_month(last),
        recipe=_checked_recipe(context.obj, recipe),
        refit=refit.value,
        out=out and str(out.resolve()),
    )
    for population in ("all", "located"):
        summary = card.get(population)
        if summary and (population == "all" or summary["inspections"] < card["all"]["inspections"]):
            rankings = {name: each for name, each in summary.items() if isinstance(each, dict)}
            values = {
                n: {m: e["value"] for m, e in each.items() if e} for n, each in rankings.items()
            }
            _show_figures(f"{population}: {summary['inspections']:,} inspections", values)


def study(
    context: typer.Context,
    recipe: Annotated[
        str, typer.Option(metavar="NAME", help="The recipe that the cells vary.")
    ] = "cordoba",
    out: Folder = None,
) -> None:
    """Run the thesis's comparison tables as MLflow runs. An interrupted study resumes."""
    name = _checked_recipe(context.obj, recipe)
    context.obj.run_flow("study", recipe=name, out=out and str(out.resolve()))


def open_registry(workspace: "Workspace") -> "Registry":
    with loading_libraries():
        from metersift.tracking.registry import Registry
        from metersift.tracking.tracker import Tracker

    return Registry(Tracker(workspace))


def models(context: typer.Context) -> None:
    """List the registered model's versions."""
    from metersift.cli.terminal import say, show_table

    versions = open_registry(context.obj.workspace()).versions()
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


def promote(context: typer.Context, version: int) -> None:
    """Make a version the champion, whatever the gate said."""
    from metersift.cli.terminal import say

    workspace = context.obj.workspace()
    with workspace.locked(wait_seconds=2):
        registry = open_registry(workspace)
        registry.load(registry.version(version))
        registry.promote(version)
    say(f"Version {version} is the champion. Published queues are unchanged.")


def rollback(context: typer.Context) -> None:
    """Make the previous champion the champion again."""
    from metersift.cli.terminal import say

    workspace = context.obj.workspace()
    with workspace.locked(wait_seconds=2):
        version = open_registry(workspace).roll_back()
    say(f"Version {version} is the champion again. Published queues are unchanged.")
