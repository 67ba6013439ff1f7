"""A registered version, and what MLflow's pages say about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from metersift.tracking.promotions import Change

PURPOSE = "It ranks customers for inspection. A score is a reason to visit, not proof."
# Above this rule in a description is the version's role today; below it, its card.
_RULE = "\n\n***\n\n"
_LONGEST_DESCRIPTION = 5000
_LONGEST_QUOTE = 300
_CHANGES_LISTED = 8


@dataclass(frozen=True)
class Version:
    number: int
    created_at: datetime
    run_id: str
    is_champion: bool
    tags: Mapping[str, str]
    description: str = ""


def role(version: Version, changes: Sequence[Change]) -> str:
    if version.is_champion:
        return "champion"
    has_served = any(version.number in (each.version, each.replaced) for each in changes)
    return "former champion" if has_served else "not promoted"


def version_page(version: Version, changes: Sequence[Change]) -> str:
    """The score comes first, as the list of versions shows only the first words."""
    own = [each for each in changes if version.number in (each.version, each.replaced)]
    heading = f"{_scores(version)} **{role(version, changes).capitalize()}.**".lstrip()
    card = version.description.split(_RULE, 1)[-1]
    return (_with_changes(heading, own) + _RULE + card)[:_LONGEST_DESCRIPTION]


def model_page(champion: Version, changes: Sequence[Change]) -> str:
    heading = f"The champion is version {champion.number}. {_scores(champion)}\n\n{PURPOSE}"
    return _with_changes(heading, changes)


def _scores(version: Version) -> str:
    auc, precision = (version.tags.get(f"holdout_{n}") for n in ("roc_auc", "average_precision"))
    return f"AUC {auc}, average precision {precision}, on held-out inspections." if auc else ""


def _with_changes(heading: str, changes: Sequence[Change]) -> str:
    lines = [
        f"- {change.at:%Y-%m-%d %H:%M} UTC: {change.action} to version {change.version} "
        f"by {_quoted(change.by)}. {_quoted(change.reason or 'No reason was given.')}"
        for change in reversed(changes[-_CHANGES_LISTED:])
    ]
    return "\n".join([heading, "", *lines]).rstrip()


def _quoted(text: str) -> str:
    """As Markdown's inline code, inside which nothing is markup."""
    line = " ".join(text.replace("`", "'").split())
    return f"`{line}`" if len(line) <= _LONGEST_QUOTE else f"`{line[:_LONGEST_QUOTE]}…`"
