"""The crews and their days."""

from typing import Annotated

from pydantic import Field, PositiveInt

from metersift.settings.validation import Section

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class FieldSettings(Section):
    crews: PositiveInt | None = None
    visits_per_day: PositiveInt | None = None
    depot: tuple[Latitude, Longitude] | None = None
