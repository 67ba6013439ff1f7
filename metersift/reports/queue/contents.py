"""All that a queue's files are made from. They depend on nothing else, not even the clock."""

from dataclasses import dataclass

import pandas as pd

from metersift.common.months import Month
from metersift.dispatch.selection import Plan
from metersift.language import Language
from metersift.settings.field import FieldSettings
from metersift.store.deliveries import Delivery
from metersift.store.queues import Manifest


@dataclass(frozen=True)
class QueueContents:
    """`bills`, `visits` and `events` are the listed customers' rows of those tables.

    Attributes:
        outlook: The best visits in order, well past capacity.
        deliveries: The latest of each table.
        has_losses: Whether losses/report.html is published beside the queue.
    """

    plan: Plan
    manifest: Manifest
    language: Language
    field: FieldSettings
    outlook: pd.DataFrame
    deliveries: list[Delivery]
    bills: pd.DataFrame
    visits: pd.DataFrame
    events: pd.DataFrame
    has_losses: bool = False

    @property
    def month(self) -> Month:
        return Month.parse(self.manifest.month)

    @property
    def title(self) -> str:
        month = self.language.month(self.month)
        if campaign := self.manifest.campaign:
            return self.language.say(
                "Campaign {campaign}, from the bills of {month}", campaign=campaign, month=month
            )
        return self.language.say("Inspection queue from the bills of {month}", month=month)
