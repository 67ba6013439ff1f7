"""A registered version, and what MLflow's pages say about it.

Anyone may move the alias in MLflow, so the pages tell only what happened, never who is champion.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from metersift.tracking.promotions import Change

PURPOSE = (
    "The version with the alias @champion ranks customers for inspection. "
    "A score is a reason to visit, not proof."
)
# Above this rule in a description is the version's record; below it, its card.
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


def head_to_head(version: Version) -> str:
    """How it did against the champion. Held-out scores of different periods do not compare."""
    own, rival, rows = (
        version.tags.get(f"promotion_contest_{name}") for name in ("challenger", "champion", "rows")
    )
    if not (own and rival and rows):
        return "Not compared with another version at its training."
    lead = round(float(own) - float(rival), 3)
    result = f"{abs(lead):.3f} {'better' if lead > 0 else 'worse'} than" if lead else "Level with"
    return f"{result} the champion at its training, on the same {float(rows):,.0f} visits."


def version_page(version: Version, changes: Sequence[Change]) -> str:
    """The comparison comes first, as the list of versions shows only the first words."""
    own = [each for each in changes if version.number in (each.version, each.replaced)]
    card = version.description.split(_RULE, 1)[-1]
    return (_with_changes(head_to_head(version), own) + _RULE + card)[:_LONGEST_DESCRIPTION]


def model_page(changes: Sequence[Change]) -> str:
    return _with_changes(PURPOSE, changes)


def _with_changes(heading: str, changes: Sequence[Change]) -> str:
    lines = [
        f"- {change.at:%Y-%m-%d %H:%M} UTC: {change} "
        f"by {_quoted(change.by)}. {_quoted(change.reason or 'No reason was given.')}"
        for change in reversed(changes[-_CHANGES_LISTED:])
    ]
    caption = "Changes made through metersift (moving the alias here adds none):"
    return "\n".join([heading, "", caption, "", *lines]) if lines else heading


def _quoted(text: str) -> str:
    """As Markdown's inline code, inside which nothing is markup."""
    line = " ".join(text.replace("`", "'").split())
    return f"`{line}`" if len(line) <= _LONGEST_QUOTE else f"`{line[:_LONGEST_QUOTE]}…`"
