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
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Your own list: customer_id, and optionally month, rank."
        ),
    ] = None,
) -> None:
    """Replay history month by month, beside the baselines. By default, the last twelve months."""
    from metersift.cli.terminal import say
    from metersift.language import Language
    from metersift.settings.sources import require_file

    settings = context.obj.settings()
    if against:
        require_file(against, settings.limits)
    measured = context.obj.run_flow(
        "backtest",
        first=checked_month(first),
        last=checked_month(last),
        recipe=checked_recipe(context.obj, recipe),
        refit=refit.value,
        out=out and str(out.resolve()),
        against=against and str(against.resolve()),
    )
    # Not before the flow: Prefect's server starts while the libraries load.
    from metersift.reports.backtest_report import shown_populations, verdicts

    for population, summary in shown_populations(measured.card).items():
        values = {
            ranking: {metric: each.value for metric, each in figures.items() if each}
            for ranking, figures in summary.rankings.items()
        }
        show_figures(f"{population}: {summary.inspections:,} inspections", values)
    say("\n".join(verdicts(measured.card, Language(settings.language))))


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
