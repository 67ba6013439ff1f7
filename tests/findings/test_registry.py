import json
import re
from importlib.resources import files
from pathlib import Path

import pytest

import metersift
from metersift.findings import queue
from metersift.findings.registry import BY_SUBJECT, DECLARATIONS
from metersift.language import Language

PACKAGE = Path(metersift.__file__).parent
SUITES = sorted(path.stem for path in (PACKAGE / "expectations").glob("*.json"))


def test_findings_are_made_only_from_declarations():
    makers = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if re.search(r"(?<!class )\b(Finding\(|Leak\(\s*\")", path.read_text())
    }
    # The suites' codes and wording are held to their declarations below.
    assert makers <= {"findings/__init__.py", "quality/suites.py"}


def test_no_declaration_is_made_twice():
    assert len(set(DECLARATIONS)) == sum(len(set(kinds)) for kinds in BY_SUBJECT.values())


@pytest.mark.parametrize("suite", SUITES)
def test_every_expectation_is_described_as_its_code_is_declared(suite):
    text = (files("metersift.expectations") / f"{suite}.json").read_text()
    for expectation in json.loads(text)["expectations"]:
        column = expectation["kwargs"]["column"].removesuffix("_from_today")
        kinds = [kind for kind in DECLARATIONS if kind.code == expectation["meta"]["code"]]
        declared = [(kind.severity, kind(column=column).reason) for kind in kinds]
        assert (expectation["severity"], expectation["description"].removesuffix(".")) in declared


def test_a_value_is_never_read_as_a_template():
    finding = queue.said_in(Language("es"), queue.UNUSED_QUOTA, zones="{zones.__class__}")
    assert finding.message.endswith(": {zones.__class__}.")
    assert not finding.message.startswith("These zones")
