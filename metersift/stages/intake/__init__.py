"""Files to checked deliveries in a scratch folder. `check` stops there; `ingest` then stores."""

from metersift.stages.intake.review import Review, Staged, Unreadable
from metersift.stages.intake.staging import Intake, dry_run

__all__ = ["Intake", "Review", "Staged", "Unreadable", "dry_run"]
