"""The crews and their days."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from metersift.settings.validation import Section

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class FieldSettings(Section):
    crews: PositiveInt | None = None
    visits_per_day: Annotated[int, Field(gt=0, le=1000)] | None = None
    depot: tuple[Latitude, Longitude] | None = None

    @model_validator(mode="after")
    def _is_whole_or_empty(self) -> Self:
        missing = [f"field.{name}" for name, value in self if value is None]
        if 0 < len(missing) < len(type(self).model_fields):
            raise ValueError(f"routes also need {' and '.join(missing)}; set all three, or none")
        return self
