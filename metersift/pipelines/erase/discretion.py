"""What logs, Prefect and alerts may be told. They never name a customer, so need no erasing."""

import re
from collections.abc import Sequence
from dataclasses import replace

from metersift.common.errors import DataRefusedError, MetersiftError, private, without_private
from metersift.findings import Finding
from metersift.findings.registry import DECLARATIONS
from metersift.sources.problems import Problem, UnreadableFileError

# The blanks in a finding's sentence that are filled from a file's cells. A header may be a row.
_CELLS = re.compile(r"\{(values?|words|unknown|unit|header)\}")
_QUOTING = [kind for kind in DECLARATIONS if _CELLS.search(kind.sentence)]
_IN_MESSAGE = {kind.code for kind in _QUOTING}
_IN_REMEDY = {kind.code for kind in _QUOTING if "option}" in kind.remedy}
# The columns by which a campaign names groups of customers. Any other may name a person.
_OF_A_GROUP = re.compile(
    r"(?i)\s*(zone|tariff|property.type|is.active|transformer|feeder|substation)\s*"
)


class QuotingRefusalError(DataRefusedError):
    """A refusal that may quote cells. Only the terminal shows it; others get `discreet_cause`."""

    def __init__(self, cause: str, remedy: str, discreet_cause: str) -> None:
        super().__init__(cause, remedy)
        self.args, self.discreet_cause = (cause, remedy, discreet_cause), discreet_cause


def discreet_findings(findings: Sequence[Finding]) -> list[Finding]:
    """One file's findings, less the words that quote its cells, or repeat a finding that does."""
    quoted = [each.reason for each in findings if each.code in _IN_MESSAGE]
    return [
        replace(
            each,
            message="The findings page quotes the cells in question.",
            remedy="" if each.code in _IN_REMEDY else each.remedy,
        )
        if any(words in each.message for words in quoted)
        else replace(
            each, message=without_private(each.message), remedy=without_private(each.remedy)
        )
        for each in findings
    ]


def marked_condition(condition: str) -> str:
    """A campaign's column=value, with the value `private` if it may name a person."""
    column, _, value = condition.partition("=")
    if _OF_A_GROUP.fullmatch(column):
        return condition
    return f"{column}={private(value)}" if value else private(condition)


def discreet_error(error: BaseException) -> str:
    """An unforeseen error goes by its kind alone: a KeyError's text, for one, is the key."""
    if isinstance(error, QuotingRefusalError):
        return f"{error.discreet_cause} {error.remedy}"
    if isinstance(error, UnreadableFileError):
        findings = discreet_findings([each.finding for each in error.problems])
        error = UnreadableFileError([*map(Problem, findings)], file_name=error.file_name)
    if isinstance(error, (MetersiftError, OSError)):
        return without_private(str(error))
    return f"An unforeseen {type(error).__name__}. The command shows it whole in a terminal."
