"""Pilots, back-billing and the director's page."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from metersift.settings.validation import Section

Method = Literal["mean_before", "highest_before", "after_repair", "similar_customers"]


class PilotSettings(Section):
    against: str | None
    lift: Annotated[float, Field(gt=1, allow_inf_nan=False)]
    hit_rate: Annotated[float, Field(gt=0, lt=1)] | None


class Price(Section):
    """Without a tariff it is for every tariff, and without a date it has always held."""

    per_kwh: NonNegativeFloat
    tariff: str | None = None
    valid_from: date | None = None


class CaseSettings(Section):
    method: Method
    look_back_months: PositiveInt
    months_before: PositiveInt
    highest_months: PositiveInt
    months_after: PositiveInt
    prices: list[Price]
    currency: str


class ResultsSettings(Section):
    fairness_by: list[str]
