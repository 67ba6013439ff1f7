"""The command that reads first exports and writes their `sources:`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.data import TableName
from metersift.cli.invocation import Invocation
from metersift.cli.reading_options import Columns, Options, ReadingOptions, Sheet, Where
from metersift.common.errors import DataRefusedError

if TYPE_CHECKING:
    from metersift.pipelines.ingest.setup import Draft
    from metersift.settings import Settings
    from metersift.settings.sources import Source

commands = typer.Typer()


@commands.command()
def setup(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    table: Annotated[
        TableName | None, typer.Option(help="[default: by the file's name, or its columns]")
    ] = None,
    column: Columns = None,
    where: Where = None,
    sheet: Sheet = None,
    option: Options = None,
) -> None:
    """Work out how to read your exports, and write that to metersift.yaml. Nothing is stored."""
    from metersift.cli.terminal import say
    from metersift.pipelines.ingest.setup import described, with_options
    from metersift.settings import SETTINGS_FILE
    from metersift.store.settings_file import write_sources

    invocation: Invocation = context.obj
    settings, unsettled = invocation.settings(), []
    sources: dict[str, Source] = {}
    for path in files:
        given = ReadingOptions(None, column, where, sheet, option).source_for(path, settings)
        draft = _worked_out(path, with_options(given, {"table": table or given.table}), settings)
        if draft is None or draft.problems:
            unsettled.append(path.name)
            continue
        name, source = described(path, draft)
        sources[_name_for(name, source, {**settings.sources, **sources})] = source
    if sources:
        workspace = invocation.workspace(create=True)
        say(f"\nWrote to {invocation.root / SETTINGS_FILE}:\n{write_sources(workspace, sources)}")
    if unsettled:
        raise DataRefusedError(
            f"Not settled: {', '.join(unsettled)}.",
            "Run setup again with the options above, or on a terminal to be asked.",
        )
    say(f"Put the files in {invocation.root / 'inbox'}, and run 'metersift run'.")


def _name_for(wanted: str, source: "Source", taken: dict[str, "Source"]) -> str:
    """That of the source which already has these files, or one that is free."""
    same_files = [name for name, each in taken.items() if each.files == source.files]
    numbered = (f"{wanted}_{number}" for number in range(2, len(taken) + 3))
    return next(iter(same_files), None) or next(n for n in (wanted, *numbered) if n not in taken)


def _worked_out(path: Path, source: "Source", settings: "Settings") -> "Draft | None":
    """None for a file that cannot be opened at all."""
    from metersift.cli.questions import answer_to, corrected_guesses
    from metersift.cli.terminal import progress, say
    from metersift.pipelines.ingest.setup import draft_for, table_of, with_options

    try:
        table = table_of(path, source, settings)
        say(f"\n{path.name}: {table}")
        while True:
            with progress(f"Reading {path.name}"):
                draft = draft_for(path, table, source, settings.limits)
            for guess in draft.guessed:
                say(f"  {guess.ours} is taken to be '{guess.theirs}': {guess.because}.")
            if not sys.stdin.isatty():
                break
            answers = corrected_guesses(draft.guessed, draft.header)
            for problem in () if answers else draft.problems:
                if answers := answer_to(problem, draft.source):
                    break
            if not answers:
                break
            source = with_options(draft.source, answers)
    except DataRefusedError as error:
        say(error, "critical")
        return None
    _show(draft)
    return draft


def _show(draft: "Draft") -> None:
    from metersift.cli.terminal import say, show_table

    for number, problem in enumerate(draft.problems, 1):
        say(f"  {number}. {problem.cause} {problem.remedy}", "critical")
    if not draft.problems:
        show_table(["", ""], draft.understanding.items())
        say(f"  {draft.good_rows:,} rows can be read.")
    for reason, rows in draft.bad_rows.most_common():
        say(f"  {rows:,} cannot: {reason}.", "warning")
