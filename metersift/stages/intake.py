"""Files to checked deliveries in a scratch folder. `check` stops there; `ingest` then commits."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from metersift.common.findings import Finding
from metersift.common.parallel import Mapper, in_turn, read_ahead
from metersift.quality import gate
from metersift.quality.evidence import Evidence
from metersift.quality.rows import RowAccount
from metersift.settings import Settings
from metersift.settings.sources import Upload, require_file
from metersift.sources.export import Export
from metersift.stages.intake_parts import PartFinisher, part_count
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery, deliveries_in_use, of_table
from metersift.store.files import digest_of, sha256_of
from metersift.store.parts import Spool
from metersift.store.workspace import Workspace
from metersift.tables import DECLARATIONS


def _fingerprint(upload: Upload, sha256: str) -> str:
    """The same bytes, read the same way, are the same delivery."""
    how = upload.source.model_dump(exclude={"table", "files"}, exclude_defaults=True)
    return digest_of(sha256, upload.table, json.dumps(how, sort_keys=True))[:10]


@dataclass(frozen=True)
class Staged:
    delivery: Delivery
    understanding: dict[str, str]
    quarantine: Path

    @property
    def objections(self) -> list[Finding]:
        return [
            finding
            for finding in self.delivery.findings
            if finding.severity == "critical" and finding.code not in self.delivery.overrides
        ]


@dataclass(frozen=True)
class Intake:
    """Stages files one after another, each against what is stored and staged before it."""

    settings: Settings
    stored: Sequence[Delivery]
    scratch: Path
    first_number: int = 1
    run: Mapper = in_turn
    progress: Callable[[str], None] = lambda _: None
    staged: list[Staged] = field(default_factory=list)

    @property
    def known(self) -> list[Delivery]:
        return [*self.stored, *(each.delivery for each in self.staged)]

    def twin_of(self, upload: Upload, sha256: str) -> Delivery | None:
        return next((d for d in self.known if d.id.endswith(_fingerprint(upload, sha256))), None)

    def stage(self, upload: Upload, sha256: str | None = None) -> Staged:
        sha256 = sha256 or sha256_of(upload.path)
        export = Export(upload.path, upload.table, upload.source, self.settings.limits)
        name = f"{self.first_number + len(self.staged):06d}-{_fingerprint(upload, sha256)}"
        folder, quarantine = self.scratch / name, self.scratch / f"{name}.csv"
        folder.mkdir()
        partition_rows = self.settings.compute.partition_rows
        spool = Spool(
            folder,
            part_count(export.estimated_rows, self.known, partition_rows),
            DECLARATIONS[upload.table].id_column,
        )
        account = RowAccount(upload.table, list(export.layout.header), quarantine)
        columns: list[str] = []
        for rows in read_ahead(export):
            columns = [name for name in rows.typed.columns if name != "line"]
            if len(kept := account.admit(rows)):
                spool.add(kept)
            self.progress(f"{upload.path.name}: {account.read:,} rows read")
        spool.close()

        delivery = Delivery(
            id=name,
            table=upload.table,
            file_name=upload.path.name,
            sha256=sha256,
            source=upload.source,
            columns=columns,
            parts=len(spool.ranges),
            rows_read=account.read,
            rows_stored=account.stored,
            rows_quarantined=account.quarantined,
            rows_filtered=account.filtered,
            folder=folder,
        )
        self._examine(delivery, spool, account)
        self.staged.append(Staged(delivery, export.understanding, quarantine))
        return self.staged[-1]

    def _examine(self, delivery: Delivery, spool: Spool, account: RowAccount) -> None:
        evidence, verdicts = Evidence(), account.tally.findings
        parts = range(delivery.parts if account.stored else 0)
        work = PartFinisher(
            delivery, spool, Dataset(self.known), self.settings.compute.partition_rows
        )
        for each in self.run(f"check {delivery.file_name}", work, parts):
            evidence.add(each)
        for finding in evidence.findings:
            if finding.count:
                account.tally.add(finding)
        delivery.months = dict(sorted(evidence.months.items()))
        if delivery.table == "customers":
            delivery.carries = [each.id for each in of_table(self.known, "customers")]
            delivery.rows_carried = evidence.counts["carried"]
        delivery.findings = [
            *gate.row_findings(delivery, verdicts, self.settings.ingest.max_bad_share),
            *gate.id_findings(evidence.counts, delivery.table == "customers"),
            *gate.chain_findings(evidence.counts),
            *gate.column_findings(delivery, self.known),
            *account.tally.findings,
        ]

    def close(self) -> list[Staged]:
        """Judge the staged readings together. What is found is recorded on the last of them."""
        if readings := of_table([each.delivery for each in self.staged], "readings"):
            readings[-1].findings[:0] = gate.series_findings(readings, self.stored)
        return self.staged


def dry_run(upload: Upload, settings: Settings, root: Path, scratch: Path) -> Staged:
    """Stage one file as `ingest` would; against the workspace's deliveries, if there is one."""
    require_file(upload.path, settings.limits)
    sha256 = sha256_of(upload.path)
    stored = deliveries_in_use(Workspace.open(root)) if Workspace.exists(root) else []
    others = [each for each in stored if each.sha256 != sha256]
    intake = Intake(settings, others, scratch, max((d.number for d in stored), default=0) + 1)
    intake.stage(upload, sha256)
    return intake.close()[0]
