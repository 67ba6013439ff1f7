"""What came of checking files together, and the verdict on them."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from metersift.common.errors import DataRefusedError
from metersift.common.findings import Finding
from metersift.quality.energy import EnergyAccount
from metersift.reports.pages import render
from metersift.sources.problems import UnreadableFileError
from metersift.store.deliveries import Delivery, Note
from metersift.store.files import now, unused, write_text
from metersift.store.workspace import Workspace

# There is nothing for an operator to accept: nothing to store, or a network that cannot balance.
_FINAL = ("no_rows", "network_loop")


@dataclass(frozen=True)
class Staged:
    """`quarantine` is the file of its bad rows, if it has any. `energy` is for metered tables."""

    delivery: Delivery
    understanding: dict[str, str]
    quarantine: Path
    energy: EnergyAccount

    @property
    def objections(self) -> list[Finding]:
        return [
            finding
            for finding in self.delivery.findings
            if finding.severity == "critical" and finding.code not in self.delivery.overrides
        ]


@dataclass(frozen=True)
class Unreadable:
    """A file whose rows could not be read at all."""

    file_name: str
    objections: list[Finding]
    header: list[str]

    @classmethod
    def of(cls, path: Path, error: DataRefusedError) -> "Unreadable":
        if not isinstance(error, UnreadableFileError):
            cause = error.cause.removeprefix(f"{path.name}: ")
            finding = Finding("unreadable_file", "critical", cause, remedy=error.remedy)
            return cls(path.name, [finding], header=[])
        findings = [
            Finding(each.code, "critical", each.cause, remedy=each.remedy)
            for each in error.problems
        ]
        return cls(path.name, findings, list(error.header))


@dataclass
class Review:
    """Files that came together.

    Attributes:
        notes: Which files were passed over, and why.
        report: Its page, once that is written.
        bad_rows: By delivery id, the file of bad rows beside that page.
    """

    staged: list[Staged] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    report: Path | None = None
    bad_rows: dict[str, Path] = field(default_factory=dict)

    @property
    def deliveries(self) -> list[Delivery]:
        return [each.delivery for each in self.staged]

    @property
    def objections(self) -> list[tuple[str, Finding]]:
        """What refuses the files, each with the name of the one that it is about."""
        by_file = [(each.file_name, each.objections) for each in self.unreadable]
        by_file += [(each.delivery.file_name, each.objections) for each in self.staged]
        return [(name, finding) for name, findings in by_file for finding in findings]

    @property
    def override_options(self) -> str:
        """What would get the files accepted as they are; empty where nothing would."""
        codes = sorted({finding.code for _, finding in self.objections})
        if self.unreadable or not codes or any(code in _FINAL for code in codes):
            return ""
        return " ".join(f"--override {code}" for code in codes) + " --reason 'why'"

    @property
    def verdict(self) -> str:
        return "Refused: nothing was stored." if self.objections else "Accepted."

    def accept(self, accepted: Mapping[str, str]) -> None:
        """Override the critical findings of these codes, each for its reason."""
        for each in self.staged:
            for finding in each.objections:
                if finding.code in accepted and finding.code not in _FINAL:
                    each.delivery.overrides[finding.code] = Note(reason=accepted[finding.code])


def new_report_path(workspace: Workspace) -> Path:
    return unused(workspace / "reports" / f"ingest-{now():%Y%m%d-%H%M%S}.html")


def write_report(review: Review, path: Path, verdict: str) -> None:
    """It needs the staged files, so it is written before their scratch folder goes."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    for each in review.staged:
        if each.delivery.rows_quarantined:
            copy = path.with_name(f"{path.stem}-bad-rows-{len(review.bad_rows) + 1}.csv")
            copy.touch(mode=0o600)
            review.bad_rows[each.delivery.id] = shutil.copyfile(each.quarantine, copy)
    write_text(path, render("ingest.html", review=review, verdict=verdict))
    review.report = path
