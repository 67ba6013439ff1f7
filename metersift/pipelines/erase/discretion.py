"""What logs, Prefect and alerts may be told. They never name a customer, so need no erasing."""

import re
from collections.abc import Sequence
from dataclasses import replace

from metersift.common.errors import DataRefusedError, MetersiftError, UsageError
from metersift.findings import Finding
from metersift.findings.registry import DECLARATIONS

# The blanks in a finding's sentence that are filled from a file's cells. A header may be a row.
_CELLS = re.compile(r"\{(values?|words|unknown|unit|header)\}")
_QUOTING = [kind for kind in DECLARATIONS if _CELLS.search(kind.sentence)]
_IN_MESSAGE = {kind.code for kind in _QUOTING}
_IN_REMEDY = {kind.code for kind in _QUOTING if "option}" in kind.remedy}
# The columns by which a campaign names groups of customers. Any other may name a person.
_GROUPS = "zone|tariff|property.type|is.active|transformer|feeder|substation"
_PERSONAL_CONDITION = re.compile(rf"(?is)\b(?!(?:{_GROUPS})\s*=)(\w+)\s*=.*")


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
        else each
        for each in findings
    ]


def discreet_condition(text: str) -> str:
    """Cut off at the value of a campaign's first condition that may name a person."""
    return _PERSONAL_CONDITION.sub(r"\1=(not shown)", text)


def discreet_error(error: BaseException) -> str:
    """An unforeseen error goes by its kind alone: a KeyError's text, for one, is the key."""
    if isinstance(error, QuotingRefusalError):
        return f"{error.discreet_cause} {error.remedy}"
    if isinstance(error, UsageError):
        return discreet_condition(str(error))
    if isinstance(error, (MetersiftError, OSError)):
        return str(error)
    return f"An unforeseen {type(error).__name__}. The command shows it whole in a terminal."
