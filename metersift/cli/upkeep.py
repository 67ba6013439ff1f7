"""The commands that keep a workspace: backing it up, restoring it and converting it."""

from pathlib import Path
from typing import Annotated

import typer

from metersift.common.errors import MetersiftError
from metersift.common.loading import loading_libraries

commands = typer.Typer()


@commands.command()
def backup(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .tar.gz outside the workspace.")],
) -> None:
    """Copy data, queues, ledger and models into one file, as they are at one moment.

    The workspace may be in use. If a run is under way, this waits for its end.
    """
    from metersift.cli.terminal import progress, say
    from metersift.pipelines.backup import back_up

    with progress("Backing up"):
        label = back_up(context.obj.root, out, context.obj.overrides)
    say(f"Backup: {out} ({out.stat().st_size / 1e6:,.1f} MB)")
    say(label.what_is_left_out)


@commands.command()
def restore(context: typer.Context, file: Path) -> None:
    """Bring a backup back, in the new or empty folder that --workspace names."""
    from metersift.cli.terminal import progress, say
    from metersift.pipelines import backup

    with progress("Restoring"):
        label = backup.restore(file, context.obj.root)
    say(f"Restored the backup of {label.made_at:%Y-%m-%d %H:%M %Z} in {context.obj.root}.")
    say(label.what_is_left_out)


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
