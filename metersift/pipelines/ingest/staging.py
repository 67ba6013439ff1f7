"""Reading files one after another, each against what is stored and what was read before it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from metersift.common.parallel import Mapper, in_turn, read_ahead
from metersift.pipelines.ingest.crew_sheets import CrewSheets
from metersift.pipelines.ingest.erased_rows import without_erased
from metersift.pipelines.ingest.joint_checks import JointChecks, record
from metersift.pipelines.ingest.parts import PartFinisher, part_count, register_of
from metersift.pipelines.ingest.resends import fingerprint
from metersift.pipelines.ingest.review import Staged
from metersift.quality import gate
from metersift.quality.energy import loss_findings, no_month_findings
from metersift.quality.evidence import Evidence
from metersift.quality.examples import SHEET
from metersift.quality.rows import RowAccount
from metersift.settings import Settings
from metersift.settings.sources import Upload, require_file
from metersift.sources.export import Export
from metersift.store.dataset import Dataset
from metersift.store.deliveries import (
    Delivery,
    deliveries_in_use,
    of_table,
    staged_bad_rows,
)
from metersift.store.erased import Erased
from metersift.store.files import sha256_of
from metersift.store.parts import Spool
from metersift.store.workspace import Workspace
from metersift.tables import DECLARATIONS


@dataclass(frozen=True)
class Intake:
    settings: Settings
    stored: Sequence[Delivery]
    scratch: Path
    first_number: int = 1
    run: Mapper = in_turn
    progress: Callable[[str], None] = lambda _: None
    erased: Erased = field(default_factory=Erased)
    staged: list[Staged] = field(default_factory=list)

    @property
    def known(self) -> list[Delivery]:
        return [*self.stored, *(each.delivery for each in self.staged)]

    def open(self, upload: Upload, allow_empty: bool = False) -> Export:
        limits = self.settings.limits
        return Export(upload.path, upload.table, upload.source, limits, allow_empty, self.scratch)

    def stage(self, upload: Upload, sha256: str | None = None, allow_empty: bool = False) -> Staged:
        sha256 = sha256 or sha256_of(upload.path)
        table, export = DECLARATIONS[upload.table], self.open(upload, allow_empty)
        name = f"{self.first_number + len(self.staged):06d}-{fingerprint(upload, sha256)}"
        folder = self.scratch / name
        folder.mkdir(exist_ok=True)
        partition_rows = self.settings.compute.partition_rows
        parts = part_count(export.estimated_rows, table.name, self.known, partition_rows)
        spool = Spool(folder, parts, table.id_column)
        account = RowAccount(table, list(export.layout.header), staged_bad_rows(folder))
        sheets = CrewSheets(table, export.layout.header)
        columns: list[str] = []
        for rows in read_ahead(export):
            others = without_erased(rows, self.erased)
            account.count_erased(len(rows.typed) - len(others.typed))
            kept = sheets.noted(others, account.admit(others))
            columns = [name for name in kept.columns if name not in ("line", SHEET)]
            if len(kept):
                spool.add(kept)
            self.progress(f"{upload.path.name}: {account.read:,} rows read")
        spool.close()

        delivery = Delivery(
            id=name,
            table=table.name,
            file_name=upload.path.name,
            sha256=sha256,
            source=upload.source,
            columns=columns,
            parts=len(spool.ranges),
            rows_read=account.read,
            rows_stored=account.stored,
            rows_quarantined=account.quarantined,
            rows_filtered=account.filtered,
            fetch=upload.fetch,
            folder=folder,
        )
        self._examine(delivery, spool, account)
        delivery.findings += export.findings
        sheets.replace_earlier_versions(delivery, self.known)
        staged = Staged(delivery, export.understanding, staged_bad_rows(folder), account.energy)
        self.staged.append(staged)
        return staged

    def _examine(self, delivery: Delivery, spool: Spool, account: RowAccount) -> None:
        verdicts, limits = account.tally.findings, self.settings.ingest
        partition_rows = self.settings.compute.partition_rows
        finish = PartFinisher(delivery, spool, Dataset(self.known), partition_rows)
        parts = range(delivery.parts if account.stored else 0)
        evidence = Evidence(energy=account.energy)
        for each in self.run(f"check {delivery.file_name}", finish, parts):
            evidence.add(each)
        for finding in evidence.findings:
            account.tally.add(finding)
        delivery.months = dict(sorted(evidence.months.items()))
        if delivery.table == "customers":
            delivery.carries = [each.id for each in of_table(self.known, "customers")]
            delivery.rows_carried = evidence.counts["carried"]
        delivery.findings = [
            *gate.row_findings(delivery, verdicts, limits.max_bad_share),
            *gate.id_findings(evidence.counts, delivery.table, register_of(delivery.table)),
            *gate.chain_findings(evidence.counts),
            *gate.column_findings(delivery, self.known),
            *account.tally.findings,
        ]
        # Accepting a file's many bad rows accepts the loss of their energy too.
        if all(finding.code != "too_many_bad_rows" for finding in delivery.findings):
            delivery.findings[:0] = loss_findings(account.energy, limits.max_lost_share)

    def close(self) -> list[Staged]:
        """Judge the staged files together."""
        with_rows = [each for each in self.staged if each.delivery.rows_stored]
        new = [each.delivery for each in with_rows]
        checks = JointChecks(new, self.stored, self.settings.compute.partition_rows)
        for table in DECLARATIONS.values():
            if table.is_metered and (deliveries := of_table(new, table.name)):
                accounts = [each.energy for each in with_rows if each.delivery.table == table.name]
                record([*no_month_findings(accounts), *checks.months(table.name)], deliveries)
        checks.network()
        return self.staged


def dry_run(upload: Upload, settings: Settings, root: Path, scratch: Path) -> Staged:
    """Stage one file as `ingest` would; against the workspace's deliveries, if there is one."""
    require_file(upload.path, settings.limits)
    sha256 = sha256_of(upload.path)
    stored, erased = [], Erased()
    if Workspace.exists(root):
        workspace = Workspace.open(root)
        stored, erased = deliveries_in_use(workspace), Erased.of(workspace)
    others = [each for each in stored if each.sha256 != sha256]
    number = max((each.number for each in stored), default=0) + 1
    intake = Intake(settings, others, scratch, number, erased=erased)
    intake.stage(upload, sha256)
    return intake.close()[0]
