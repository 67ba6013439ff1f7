"""A first export, worked out: its table, its columns, and what is left to settle."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from metersift.common.errors import DataRefusedError
from metersift.findings.deliveries import UNKNOWN_OUTCOME
from metersift.pipelines.ingest.cures import name_and_pattern
from metersift.pipelines.ingest.inbox import upload_for
from metersift.pipelines.job import Job, log
from metersift.settings import Settings
from metersift.settings.sources import Limits, Source, require_file, setting
from metersift.settings.validation import merged, validated
from metersift.sources.export import Export, preview_of
from metersift.sources.guessing import Guess, guesses, samples_of
from metersift.sources.preview import Preview
from metersift.sources.problems import Problem as Problem
from metersift.sources.problems import UnreadableFileError, quoted
from metersift.sources.values.outcomes import outcome_words
from metersift.sources.words import NO_VALUE, plain
from metersift.store.settings_file import write_sources
from metersift.tables import TABLES, Table

_MOST_OUTCOME_WORDS = 30


@dataclass(frozen=True)
class Draft:
    """How a file would be read. With no `problems`, it has been read to its end."""

    table: Table
    source: Source
    guessed: list[Guess]
    header: list[str]
    problems: list[Problem]
    how_read: dict[str, str] = field(default_factory=dict)
    good_rows: int = 0
    bad_rows: Counter[str] = field(default_factory=Counter)


def table_of(path: Path, source: Source, settings: Settings) -> Table:
    """By its name, as in the inbox; or else the table that its columns fit best."""
    require_file(path, settings.limits)
    named = path if "inbox" in path.parts[-3:] else Path(path.name)
    with suppress(DataRefusedError):
        return source.table or upload_for(named, settings.sources).table

    def fit(table: Table) -> tuple[int, int]:
        preview = preview_of(path, table, source, settings.limits)
        missing = len(preview.layout.missing) - len(guesses(preview))
        return min(-missing, 0), len(preview.layout.columns) + len(guesses(preview))

    # A table of assets is too like one of customers to tell by guessing.
    return max((each for each in TABLES if each not in ("network", "supply")), key=fit)


def draft_for(path: Path, table: Table, source: Source, limits: Limits) -> Draft:
    """With the missing columns guessed, so that the problems behind them show in the same run."""
    preview = preview_of(path, table, source, limits)
    if guessed := guesses(preview):
        source = with_options(source, {"columns": {each.ours: each.theirs for each in guessed}})
        preview = preview_of(path, table, source, limits)
    header = list(filter(None, preview.layout.header))
    if problems := [*preview.problems, *_unknown_outcomes(preview)]:
        return Draft(table, source, guessed, header, problems)

    export, good, bad = Export(path, table, source, limits), 0, Counter[str]()
    try:
        for rows in export:
            good += int(rows.verdicts.is_kept.sum())
            for at, verdict in enumerate(rows.verdicts.kinds):
                if verdict.is_bad:
                    bad[verdict.finding.reason] += int((rows.verdicts.kind_of_row == at).sum())
            log.debug("%s: %s rows read", path.name, f"{good:,}")
    except UnreadableFileError as error:
        return Draft(table, source, guessed, header, list(error.problems))
    return Draft(table, source, guessed, header, [], export.summary, good, bad)


def with_options(source: Source, options: Mapping[str, object]) -> Source:
    return validated(Source, merged([source.model_dump(), options]), "option")


def _unknown_outcomes(preview: Preview) -> Iterator[Problem]:
    for column in samples_of(preview, preview.layout.positions("outcome")):
        known = {*NO_VALUE, *outcome_words(column.texts.unique(), preview.source)}
        words = [each for each in column.texts.value_counts().index if plain(each) not in known]
        if words := words[:_MOST_OUTCOME_WORDS]:
            option = setting(f"outcomes.{words[0]}", "fraud")
            finding = UNKNOWN_OUTCOME(column=column.header, words=quoted(words), option=option)
            yield Problem(finding, column.header, "outcomes", tuple(words))


def as_named_source(path: Path, draft: Draft, taken: Mapping[str, Source]) -> tuple[str, Source]:
    """The source, with a pattern that next month's file will fit, and a name for it.

    The name is that of the `taken` source which already has these files, or else a free one.
    """
    name, pattern = name_and_pattern(path.name)
    options = {"table": draft.table, "files": draft.source.files or pattern}
    source, name = with_options(draft.source, options), name or draft.table
    same_files = [each for each in taken if taken[each].files == source.files]
    numbered = [f"{name}_{number}" for number in range(2, len(taken) + 3)]
    free = [each for each in (name, *numbered) if each not in taken]
    return [*same_files, *free][0], source


def save_sources(job: Job, sources: Mapping[str, Source]) -> str:
    """Add them to the workspace's metersift.yaml. Returns the text that was added."""
    return write_sources(job.workspace, sources)
