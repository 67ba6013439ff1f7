"""The command that reads first exports and writes their `sources:`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from metersift.cli.invocation import Invocation
from metersift.cli.reading_options import Columns, Options, ReadingOptions, Sheet, TableName, Where
from metersift.cli.terminal import progress, say, show_table
from metersift.common.errors import DataRefusedError

if TYPE_CHECKING:
    from metersift.pipelines.ingest.setup import Draft, Problem
    from metersift.settings import Settings
    from metersift.settings.sources import Source

# Options of a source, as in metersift.yaml.
Answers = dict[str, object]
_OUTCOMES = ("fraud", "fault", "clean", "no_access", "pending")
_LEAVE = "I do not know"
_IGNORE = "It does not matter"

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
    from metersift.pipelines.ingest.setup import as_named_source, save_sources, with_options
    from metersift.settings import SETTINGS_FILE

    invocation: Invocation = context.obj
    settings, unsettled = invocation.settings(), []
    sources: dict[str, Source] = {}
    for path in files:
        given = ReadingOptions(None, column, where, sheet, option).source_for(path, settings)
        draft = _worked_out(path, with_options(given, {"table": table or given.table}), settings)
        if draft is None or draft.problems:
            unsettled.append(path.name)
            continue
        name, source = as_named_source(path, draft, taken={**settings.sources, **sources})
        sources[name] = source
    if sources:
        written = save_sources(invocation.reading(create=True), sources)
        say(f"\nWrote to {invocation.root / SETTINGS_FILE}:\n{written}")
    if unsettled:
        raise DataRefusedError(
            f"Not settled: {', '.join(unsettled)}.",
            "Run setup again with the options above, or on a terminal to be asked.",
        )
    say(f"Put the files in {invocation.root / 'inbox'}, and run 'metersift run'.")


def _worked_out(path: Path, source: "Source", settings: "Settings") -> "Draft | None":
    """None for a file that cannot be opened at all."""
    from metersift.pipelines.ingest.setup import draft_for, table_of, with_options

    try:
        table = table_of(path, source, settings)
        say(f"\n{path.name}: {table}")
        while True:
            with progress(f"Reading {path.name}"):
                draft = draft_for(path, table, source, settings.limits)
            for guess in draft.guessed:
                say(f"  {guess.ours} is taken to be '{guess.theirs}': {guess.because}.")
            if not (sys.stdin.isatty() and (answers := _next_answers(draft))):
                break
            source = with_options(draft.source, answers)
    except DataRefusedError as error:
        say(error, "critical")
        return None
    _show(draft)
    return draft


def _show(draft: "Draft") -> None:
    for number, problem in enumerate(draft.problems, 1):
        say(f"  {number}. {problem.finding.message} {problem.finding.remedy}", "critical")
    if not draft.problems:
        show_table(["", ""], draft.how_read.items())
        say(f"  {draft.good_rows:,} rows can be read.")
    for reason, rows in draft.bad_rows.most_common():
        say(f"  {rows:,} cannot: {reason}.", "warning")


def _next_answers(draft: "Draft") -> Answers:
    """Corrections to the guessed columns; or else the first problem that the user can settle."""
    if draft.guessed and not typer.confirm("Is that right?", default=True):
        ours = [guess.ours for guess in draft.guessed]
        return {"columns": {n: _choice(f"Which column holds {n}?", draft.header) for n in ours}}
    return next(filter(None, (_answer_to(each, draft.source) for each in draft.problems)), {})


def _choice(question: str, choices: Sequence[str]) -> str:
    say(question)
    for number, each in enumerate(choices, 1):
        say(f"  {number}. {each}")
    while not 1 <= (number := typer.prompt("Number", type=int)) <= len(choices):
        say(f"Type a number from 1 to {len(choices)}.")
    return choices[number - 1]


def _answer_to(problem: "Problem", source: "Source") -> Answers:
    """The options that settle it. Empty if the user cannot say, or no option can."""
    option, _, ours = problem.option.partition(".")
    say(problem.finding.message, "warning")
    if option in ("decimal", "date_order"):
        chosen = _choice(f"Which {option.replace('_', ' ')}?", [*problem.values, _LEAVE])
        return {} if chosen == _LEAVE else {option: chosen}
    if option == "outcomes":
        return {option: {word: _choice(f"'{word}' means:", _OUTCOMES) for word in problem.values}}
    if option == "meanings":
        return _kinds_of_row(problem, source)
    if problem.finding.code == "unread_column" and ours not in ("", "kwh"):
        return _unread_column(ours, problem, source)
    if problem.finding.code in ("missing_column", "ambiguous_column"):
        return _column(ours, problem)
    if problem.finding.code == "read_date_or_month":
        holds = _choice("It holds:", ["period_end", "month"])
        return {"columns": {holds: problem.column}}
    return _typed_option(problem)


def _column(ours: str, problem: "Problem") -> Answers:
    chosen = _choice(f"Which column holds {ours}?", [*problem.values, _LEAVE])
    if chosen == _LEAVE:
        return {}
    other_ways = {"kwh": ["kwh", "register_end"], "period_end": ["period_end", "month"]}
    if problem.finding.code == "missing_column" and ours in other_ways:
        ours = _choice(f"'{chosen}' holds:", other_ways[ours])
    return {"columns": {ours: chosen}}


def _unread_column(ours: str, problem: "Problem", source: "Source") -> Answers:
    chosen = _choice(f"What holds {ours}?", [*problem.values, _IGNORE, _LEAVE])
    if chosen == _IGNORE:
        return {"ignore": [*source.ignore, problem.column]}
    return {} if chosen == _LEAVE else {"columns": {ours: chosen}}


def _kinds_of_row(problem: "Problem", source: "Source") -> Answers:
    """For a column that is not read, and may say which rows count."""
    from metersift.settings.sources import Meaning

    by_value, as_bands = "Its values say what a row is", "They are time bands, which add up"
    chosen = _choice("What of it?", [by_value, as_bands, _IGNORE, _LEAVE])
    if chosen == by_value:
        said = {each: _choice(f"'{each}' means:", get_args(Meaning)) for each in problem.values}
        return {"meanings": {problem.column: said}}
    settled_by: dict[str, Answers] = {
        as_bands: {"columns": {"band": problem.column}},
        _IGNORE: {"ignore": [*source.ignore, problem.column]},
    }
    return settled_by.get(chosen, {})


def _typed_option(problem: "Problem") -> Answers:
    """For the rarer problems, whose remedy names the option."""
    from metersift.settings.validation import nested

    say(problem.finding.remedy)
    typed = typer.prompt("The option, as KEY=VALUE (or Enter to leave it)", "", show_default=False)
    typed = typed.strip().removeprefix("--option ").replace("--column ", "columns.")
    return nested(typed.replace("'", "")) if typed else {}
