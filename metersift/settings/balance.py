"""How the network's energy is balanced."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from metersift.settings.validation import Section, Share

Months = Annotated[int, Field(ge=1, le=60)]


class WireLosses(Section):
    """The share of its energy that an asset's own wires lose, where the network states none."""

    transformer: Share
    feeder: Share
    substation: Share


class BalanceSettings(Section):
    history_months: Months
    window_months: Months
    transformer_meter_side: Literal["low_voltage", "high_voltage"]
    meter_error: Annotated[float, Field(gt=0, le=0.2)]
    wire_loss_share: WireLosses

    @model_validator(mode="after")
    def _window_is_within_history(self) -> Self:
        if self.window_months > self.history_months:
            raise ValueError("window_months cannot be more than history_months")
        return self
