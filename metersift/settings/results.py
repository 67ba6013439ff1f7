"""Pilots, back-billing and the director's page."""

from metersift.settings.validation import Section


class PilotSettings(Section):
    against: str | None = None


class CaseSettings(Section):
    pass


class ResultsSettings(Section):
    pass
