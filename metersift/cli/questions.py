"""What `setup` asks on a terminal, to settle a file's problems."""

from collections.abc import Sequence
from typing import get_args

import typer

from metersift.cli.terminal import say
from metersift.settings.sources import Meaning, Source
from metersift.sources.guessing import Guess
from metersift.sources.problems import Problem

Options = dict[str, object]
_OUTCOMES = ("fraud", "fault", "clean", "no_access", "pending")
_LEAVE = "I do not know"
_IGNORE = "It does not matter"


def _choice(question: str, choices: Sequence[str]) -> str:
    say(question)
    for number, each in enumerate(choices, 1):
        say(f"  {number}. {each}")
    while not 1 <= (number := typer.prompt("Number", type=int)) <= len(choices):
        say(f"Type a number from 1 to {len(choices)}.")
    return choices[number - 1]


def corrected_guesses(guessed: Sequence[Guess], header: Sequence[str]) -> Options:
    if not guessed or typer.confirm("Is that right?", default=True):
        return {}
    columns = {each.ours: _choice(f"Which column holds {each.ours}?", header) for each in guessed}
    return {"columns": columns}


def answer_to(problem: Problem, source: Source) -> Options:
    """The options that settle it. Empty if the user cannot say, or no option can."""
    option, _, ours = problem.option.partition(".")
    say(problem.cause, "warning")
    if option in ("decimal", "date_order"):
        chosen = _choice(f"Which {option.replace('_', ' ')}?", [*problem.values, _LEAVE])
        return {} if chosen == _LEAVE else {option: chosen}
    if option == "outcomes":
        return {option: {word: _choice(f"'{word}' means:", _OUTCOMES) for word in problem.values}}
    if option == "meanings":
        return _meanings(problem, source)
    if problem.code in ("missing_column", "ambiguous_column"):
        return _column(ours, problem)
    if problem.code == "read_date_or_month":
        holds = _choice("It holds:", ["period_end", "month"])
        return {"columns": {holds: problem.column}}
    return _typed_option(problem)


def _column(ours: str, problem: Problem) -> Options:
    chosen = _choice(f"Which column holds {ours}?", [*problem.values, _LEAVE])
    if chosen == _LEAVE:
        return {}
    other_ways = {"kwh": ["kwh", "register_end"], "period_end": ["period_end", "month"]}
    if problem.code == "missing_column" and ours in other_ways:
        ours = _choice(f"'{chosen}' holds:", other_ways[ours])
    return {"columns": {ours: chosen}}


def _meanings(problem: Problem, source: Source) -> Options:
    by_value, as_bands = "Its values say what a row is", "They are time bands, which add up"
    chosen = _choice("What of it?", [by_value, as_bands, _IGNORE, _LEAVE])
    if chosen == by_value:
        said = {each: _choice(f"'{each}' means:", get_args(Meaning)) for each in problem.values}
        return {"meanings": {problem.column: said}}
    settled_by: dict[str, Options] = {
        as_bands: {"columns": {"band": problem.column}},
        _IGNORE: {"ignore": [*source.ignore, problem.column]},
    }
    return settled_by.get(chosen, {})


def _typed_option(problem: Problem) -> Options:
    """For the rarer problems, whose remedy names the option."""
    from metersift.settings.validation import nested

    say(problem.remedy)
    typed = typer.prompt("The option, as KEY=VALUE (or Enter to leave it)", "", show_default=False)
    typed = typed.strip().removeprefix("--option ").replace("--column ", "columns.")
    return nested(typed.replace("'", "")) if typed else {}
