"""What a delivery must meet."""

from metersift.settings.validation import Section, Share


class IngestSettings(Section):
    max_bad_share: Share
