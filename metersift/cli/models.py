"""Commands that train, compare and choose models."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from metersift.cli.invocation import FirstMonth, Folder, LastMonth, month_option
from metersift.cli.terminal import say, show_table
from metersift.common.months import Month

Refit = StrEnum("Refit", ["never", "quarterly", "monthly"])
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


def _show_figures(title: str, figures: Mapping[str, Mapping[str, float]]) -> None:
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
        Month | None, month_option(help="The last month of inspections to use.")
    ] = None,
) -> None:
    """Search, evaluate and register a model, and promote it if it earns that."""
    name = context.obj.reading().recipe(recipe).name
    _show_figures("held out", context.obj.run_flow("train", recipe=name, until=until).figures)


@commands.command()
def backtest(
    context: typer.Context,
    first: FirstMonth = None,
    last: LastMonth = None,
    recipe: RecipeName = None,
    refit: Refit = Refit.quarterly,
    out: Folder = None,
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Your own list: customer_id, and optionally month, rank."
        ),
    ] = None,
) -> None:
    """Replay history month by month, beside the baselines. By default, the last twelve months."""
    job = context.obj.reading()
    name, period = job.recipe(recipe).name, {"first": first, "last": last}
    card = context.obj.run_flow(
        "backtest", **period, recipe=name, refit=refit.value, out=out, against=against
    ).card
    from metersift.reports.backtest import shown_populations, verdicts

    for population, summary in shown_populations(card).items():
        values = {
            ranking: {metric: each.value for metric, each in figures.items() if each}
            for ranking, figures in summary.rankings.items()
        }
        _show_figures(f"{population}: {summary.inspections:,} inspections", values)
    say("\n".join(verdicts(card, job.language)))


@commands.command()
def study(
    context: typer.Context,
    recipe: Annotated[
        str, typer.Option(metavar="NAME", help="The recipe that the cells vary.")
    ] = "cordoba",
    out: Folder = None,
) -> None:
    """Run the thesis's comparison tables as MLflow runs. An interrupted study resumes."""
    context.obj.run_flow("study", recipe=context.obj.reading().recipe(recipe).name, out=out)


@commands.command()
def models(context: typer.Context) -> None:
    """List the registered model's versions, and the latest changes of champion."""
    registry = context.obj.reading().registry
    versions = registry.versions()
    if not versions:
        say("No model is registered yet. Train one with 'metersift train'.")
        return
    tags = ("recipe", "month", "holdout_roc_auc", "holdout_average_precision", "decision")
    show_table(
        ["version", "recipe", "data through", "ROC AUC", "avg. precision", "promotion"],
        [
            [f"{v.number}{' champion' * v.is_champion}", *(v.tags.get(t, "") for t in tags)]
            for v in versions
        ],
    )
    if changes := registry.changes()[-_CHANGES_SHOWN:]:
        rows = [[f"{c.at.astimezone():%Y-%m-%d %H:%M}", str(c), c.by, c.reason] for c in changes]
        show_table(["when", "change", "by", "why"], rows)


@commands.command()
def promote(context: typer.Context, version: int, reason: Reason = "") -> None:
    """Make a version the champion, whatever its training decided."""
    with context.obj.writing() as job:
        job.load_model(version)
        job.registry.promote(version, reason)
    say(f"Version {version} is the champion. Published queues are unchanged.")


@commands.command()
def rollback(context: typer.Context, reason: Reason = "") -> None:
    """Make the previous champion the champion again."""
    with context.obj.writing() as job:
        version = job.registry.roll_back(reason)
    say(f"Version {version} is the champion again. Published queues are unchanged.")
