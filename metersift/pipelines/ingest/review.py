"""What came of checking files that arrived together, and the verdict on them."""

import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from metersift.common.errors import DataRefusedError
from metersift.findings import Finding
from metersift.findings.deliveries import EFFECTS, UNREADABLE_FILE
from metersift.findings.registry import OVERRIDABLE
from metersift.language import Language
from metersift.pipelines.ingest.cures import settings_for
from metersift.quality.energy import EnergyAccount
from metersift.reports.pages import render
from metersift.settings.sources import Source
from metersift.sources.problems import UnreadableFileError
from metersift.store.deliveries import Delivery, Note, staged_bad_rows
from metersift.store.files import write_text


@dataclass(frozen=True)
class Staged:
    """A checked file, waiting in a scratch folder. `energy` is for metered tables."""

    delivery: Delivery
    how_read: dict[str, str]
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

    path: Path
    objections: list[Finding]
    header: list[str]

    @property
    def file_name(self) -> str:
        return self.path.name

    @property
    def setup_command(self) -> str:
        """For a file in the inbox that has something to settle; else empty."""
        inbox = next((each for each in self.path.parents[:2] if each.name == "inbox"), None)
        if not (inbox and self.header):
            return ""
        return shlex.join(["metersift", "--workspace", str(inbox.parent), "setup", str(self.path)])

    @classmethod
    def of(cls, path: Path, error: DataRefusedError) -> "Unreadable":
        if not isinstance(error, UnreadableFileError):
            cause = error.cause.removeprefix(f"{path.name}: ")
            return cls(path, [UNREADABLE_FILE(cause=cause, remedy=error.remedy)], header=[])
        return cls(path, [each.finding for each in error.problems], list(error.header))


@dataclass(frozen=True)
class Cause:
    """An objection to a file, with those that only follow from it.

    Attributes:
        settings: Each option that may settle it, with the same as lines for metersift.yaml.
    """

    file_name: str
    finding: Finding
    effects: list[Finding]
    settings: list[tuple[str, str]]

    def __str__(self) -> str:
        codes = ", ".join(dict.fromkeys(each.code for each in self.effects))
        return f"{self.file_name}: {self.finding}" + (f" It also causes {codes}." if codes else "")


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
    def root_causes(self) -> list[Cause]:
        """The objections, with each effect folded under the first that can have caused it."""
        sources = {each.file_name: each.source for each in self.deliveries}
        effects_of_any = {code for _, f in self.objections for code in EFFECTS.get(f.code, ())}
        causes: list[Cause] = []
        for name, finding in sorted(self.objections, key=lambda x: x[1].code in effects_of_any):
            if parents := [c for c in causes if finding.code in EFFECTS.get(c.finding.code, ())]:
                parents[0].effects.append(finding)
            else:
                settings = settings_for(finding, name, sources.get(name, Source()))
                causes.append(Cause(name, finding, [], list(settings)))
        return causes

    @property
    def causes(self) -> str:
        return " ".join(map(str, self.root_causes))

    @property
    def override_options(self) -> str:
        """What would get the files accepted as they are; empty where nothing would."""
        codes = sorted({finding.code for _, finding in self.objections})
        if self.unreadable or not codes or not OVERRIDABLE.issuperset(codes):
            return ""
        return " ".join(f"--override {code}" for code in codes) + " --reason 'why'"

    @property
    def verdict(self) -> str:
        return "Refused: nothing was stored." if self.objections else "Accepted."

    @property
    def forecast(self) -> str:
        """The verdict of a check that stores nothing."""
        return "It would be refused." if self.objections else "It would be accepted."

    def accept(self, accepted: Mapping[str, str]) -> None:
        """Override the critical findings of these codes, each for its reason."""
        for each in self.staged:
            for finding in each.objections:
                if finding.code in accepted and finding.code in OVERRIDABLE:
                    each.delivery.overrides[finding.code] = Note(reason=accepted[finding.code])


def write_report(review: Review, path: Path, verdict: str, language: Language) -> None:
    """It needs the staged files, so it is written before their scratch folder goes."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    for each in review.staged:
        if each.delivery.rows_quarantined:
            copy = path.with_name(f"{path.stem}-bad-rows-{len(review.bad_rows) + 1}.csv")
            copy.touch(mode=0o600)
            review.bad_rows[each.delivery.id] = shutil.copyfile(
                staged_bad_rows(each.delivery.folder), copy
            )
    write_text(path, render("ingest.html", language, review=review, verdict=verdict))
    review.report = path
