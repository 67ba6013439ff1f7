"""When and how a model is trained."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from metersift.settings.validation import Section, Share


class TrainSettings(Section):
    recipe: str
    holdout_share: Annotated[float, Field(gt=0, le=0.5)]
    fewest_frauds: Annotated[int, Field(ge=10)]
    max_examples: PositiveInt
    retrain_every_months: PositiveInt
    promotion_tolerance: Share
    seed: NonNegativeInt
