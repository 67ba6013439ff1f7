"""Models that learned from outcomes which have since been withdrawn. It is quick to import."""

from datetime import datetime

from metersift.findings.training import CHAMPION_RETIRED
from metersift.pipelines.job import Job, log
from metersift.store.deliveries import all_deliveries, of_table, withdrawn_at
from metersift.store.workspace import Workspace
from metersift.tracking.location import registered_at

# Fewer, such as one crew's workbook, wait for the next routine training.
_TELLING_SHARE = 0.1


def has_lost_its_outcomes(workspace: Workspace, trained_at: datetime) -> bool:
    """Whether a telling share of the outcomes that were in use at that time is withdrawn."""
    # Deliveries are timed to the second.
    trained_at, in_use, lost = trained_at.replace(microsecond=0), 0, 0
    for delivery in of_table(all_deliveries(workspace), "inspections"):
        until = withdrawn_at(workspace, delivery)
        if delivery.stored_at <= trained_at <= (until or trained_at):
            in_use += delivery.rows_stored
            lost += delivery.rows_stored if until else 0
    return lost > _TELLING_SHARE * in_use


def champion_problems(workspace: Workspace, champion: int | None) -> list[str]:
    """For `status`. Raises TrackingError if MLflow does not answer."""
    if champion is None or not has_lost_its_outcomes(workspace, registered_at(workspace, champion)):
        return []
    return [
        f"The champion, version {champion}, learned from outcomes that have been withdrawn. "
        "'metersift run' replaces it."
    ]


def retire_unsound_champion(job: Job) -> None:
    """Falls back to the latest champion whose outcomes stand, or else to no model."""
    versions = job.registry.versions()
    unsound = [each for each in versions if has_lost_its_outcomes(job.workspace, each.created_at)]
    for champion in (each for each in unsound if each.is_champion):
        reason = f"Version {champion.number} learned from outcomes that have been withdrawn."
        successor = job.registry.retire({each.number for each in unsound}, reason)
        finding = CHAMPION_RETIRED(
            version=champion.number,
            successor=f"version {successor}" if successor else "the day-one ranking",
        )
        log.warning("%s", finding)
        job.operator.alert("Champion retired", str(finding))
