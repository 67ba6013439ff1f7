"""The `metersift` command."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from metersift import __version__
from metersift.cli import (
    data,
    demo,
    erasure,
    field,
    models,
    operations,
    queues,
    results,
    setup,
    upkeep,
    users,
)
from metersift.cli.invocation import Invocation
from metersift.cli.terminal import set_verbose
from metersift.common.errors import MetersiftError, explained

app = typer.Typer(
    help="Turn a billing export and past inspection outcomes into next month's inspection queue.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_AT_WORK = (demo, setup, data, models, queues, field, results)
for module in (*_AT_WORK, operations, users, erasure, upkeep):
    app.add_typer(module.commands)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    workspace: Annotated[
        Path | None,
        typer.Option(envvar="METERSIFT_WORKSPACE", metavar="DIR", help="[default: ./workspace]"),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting."),
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show every step as it goes.")] = False,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    set_verbose(verbose)
    context.obj = Invocation(workspace, overrides or [])


def main() -> None:
    os.umask(0o077)
    # A name that the terminal's encoding lacks must not end a run. Python does this for stderr.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Work is spread over tasks, one a core, so the numeric libraries must not spread it again.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    # A full disk is for the run to report, not for the log file.
    logging.raiseExceptions = False
    try:
        app(prog_name="metersift")
    except Exception as error:
        cause = explained(error)
        if not isinstance(cause, MetersiftError):
            raise
        print(f"Error: {cause.cause}\n{cause.remedy}".strip(), file=sys.stderr)
        sys.exit(cause.exit_status)
