"""The command that converts what an earlier release stored."""

import typer

from metersift.common.errors import MetersiftError
from metersift.common.loading import loading_libraries

commands = typer.Typer()


@commands.command()
def upgrade(context: typer.Context) -> None:
    """Convert the workspace now, and any model version that an earlier release registered.

    Every command converts an old workspace. This one also tries again where a model could not be
    converted then, and reaches a team's server that the workspace has been pointed at since.
    """
    from metersift.cli.terminal import progress, say

    with loading_libraries():
        from metersift.migrations.models import convert_models
        from metersift.pipelines.job import writing

    with progress("Converting"), writing(context.obj.root, context.obj.overrides) as job:
        problems = convert_models(job.workspace)
    if problems:
        raise MetersiftError("\n".join(problems))
    say(f"The workspace has format {job.workspace.format_version}, and its models are up to date.")
