"""Commands that compare methods on past inspections."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from metersift.cli.invocation import checked_month
from metersift.cli.models import RecipeName, checked_recipe, show_figures

Refit = StrEnum("Refit", ["never", "quarterly", "monthly"])
Folder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="[default: the workspace's reports/]")
]

commands = typer.Typer()


@commands.command()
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
        recipe=checked_recipe(context.obj, recipe),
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
            show_figures(f"{population}: {summary['inspections']:,} inspections", values)


@commands.command()
def study(
    context: typer.Context,
    recipe: Annotated[
        str, typer.Option(metavar="NAME", help="The recipe that the cells vary.")
    ] = "cordoba",
    out: Folder = None,
) -> None:
    """Run the thesis's comparison tables as MLflow runs. An interrupted study resumes."""
    name = checked_recipe(context.obj, recipe)
    context.obj.run_flow("study", recipe=name, out=out and str(out.resolve()))
