"""All that a queue's files are made from. They depend on nothing else, not even the clock."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from metersift.common.months import Month
from metersift.language import Language
from metersift.ranking.selection import Plan
from metersift.reports.queue.facts import facts_from
from metersift.routing.places import zone_names
from metersift.settings.sections import FieldSettings
from metersift.store.deliveries import Delivery
from metersift.store.queues import Manifest


@dataclass(frozen=True)
class QueueContents:
    """A queue's plan and manifest, and what its pages show beside them.

    Attributes:
        outlook: The best visits in order, well past capacity.
        deliveries: The latest of each table.
        bills, visits, events: The listed customers' rows of those tables.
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

    @cached_property
    def facts(self) -> dict[str, str]:
        """What crews are told, by customer id. Every sheet and day's page draws on it."""
        return facts_from(self.bills, self.language)

    @property
    def title(self) -> str:
        month = self.language.month(self.month)
        if campaign := self.manifest.campaign:
            return self.language.say(
                "Campaign {campaign}, from the bills of {month}", campaign=campaign, month=month
            )
        return self.language.say("Inspection queue from the bills of {month}", month=month)


def zone_labels(rows: pd.DataFrame, language: Language) -> pd.Series:
    """Each row's zone, spelled the same in the workbook and on every page."""
    return zone_names(rows["zone"]).fillna(language.say("No zone"))
