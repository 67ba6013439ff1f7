"""What a delivery must meet, and how an operator accepts one that does not."""

from collections.abc import Iterable

from pydantic import NonNegativeFloat

from metersift.common.errors import UsageError
from metersift.settings.validation import Section, Share


class IngestSettings(Section):
    max_bad_share: Share
    max_lost_share: Share = 0.2
    settle_seconds: NonNegativeFloat = 3
    copy_wait_seconds: NonNegativeFloat = 60


def accepted_codes(override: Iterable[str] | None, reason: str) -> dict[str, str]:
    """The codes of the critical findings that an operator accepts, each with the reason."""
    codes = [code.strip() for code in override or () if code.strip()]
    if codes and not reason.strip():
        raise UsageError("An override needs a reason.", "Add --reason 'why the data is right'.")
    return dict.fromkeys(codes, reason)
