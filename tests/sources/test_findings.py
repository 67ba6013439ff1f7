"""Every finding about reading a file, each provoked by a small file."""

import re
from string import Formatter

import pytest

from metersift.findings import Kind, reading
from metersift.sources.problems import UnreadableFileError

DECLARED = {name: each for name, each in vars(reading).items() if isinstance(each, Kind)}
BILL = "A,2025-01-01,2025-02-01"
NEXT_BILL = "A,2025-02-01,2025-03-01"


def bills(columns, *rows):
    return "\n".join([f"id,start,end,{columns}", *rows])


def others(count, cells):
    return [f"C{n},2025-01-01,2025-02-01,{cells}" for n in range(count)]


def hours(*more_rows, count=24, zone=""):
    rows = [f"A,2025-01-06 {hour:02d}:00{zone},1" for hour in range(count)]
    return "\n".join(["id,timestamp,kwh", *rows, *more_rows])


def visits(*outcomes):
    rows = [f"C{n},2025-01-20,{outcome}" for n, outcome in enumerate(outcomes)]
    return "\n".join(["id,date,outcome", *rows])


FILES = {
    "MISSING_COLUMN": bills("colour", f"{BILL},red"),
    "AMBIGUOUS_COLUMN": bills("usage,usage", f"{BILL},1,2"),
    "MONTH_TWICE": "id,2025-01-05,2025-01-20\nA,1,2",
    "UNREAD_COLUMN": bills("reading,Scale factor", f"{BILL},100,40"),
    "UNREAD_BANDS": bills("kwh,Off-peak kWh", f"{BILL},100,40"),
    "UNKNOWN_ROW_KIND": bills("kwh,Status", f"{BILL},1,Paid", f"{NEXT_BILL},1,ZX"),
    "LATE_ROW_KIND": bills("kwh,Remarque", *others(900, "1,"), f"{BILL},1,Cancelled"),
    "CREDITS_WITHOUT_KWH": bills("reading,Doc type", f"{BILL},5,Invoice", f"{BILL},5,Credit note"),
    "UNNAMED_TOTAL": bills("kwh,Slot", f"{BILL},1,X", f"{BILL},3,Y", f"{BILL},4,Z"),
    "REPEATED_PERIODS": bills("kwh,Slot", f"{BILL},1,X", f"{BILL},3,Y"),
    "FEW_REPEATED_PERIODS": bills("kwh,Slot", f"{BILL},1,X", f"{BILL},3,Y", *others(30, "1,X")),
    "DECIMAL_MARK": "id;month;kwh\nA;2025-01;1.500",
    "DATE_ORDER": "id,read date,kwh\nA,01/02/2025,5",
    "MIXED_DATE_ORDERS": "id,read date,kwh\n"
    "A,13/01/2025,5\nA,14/02/2025,5\nB,01/13/2025,5\nB,02/14/2025,5",
    "MIXED_UNITS": "id,2025-01 kWh,2025-02 MWh\nA,1,2",
    "NOT_ENERGY": bills("Usage (therms)", f"{BILL},5"),
    "READ_DATE_OR_MONTH": "id,date,kwh\nA,2025-01-01,5\nA,2025-02-01,5",
    "OPENINGS_ALL_ZERO": bills("previous reading,reading", f"{BILL},0,5", f"{NEXT_BILL},0,9"),
    "ASSETS_OF_ANOTHER_KIND": "Feeder,Equipo,kind\nF1,T1,transformer",
    "UNKNOWN_ROW_STATE": "id,date,outcome,Review\nA,2025-01-20,ok,Approved\nB,2025-01-20,ok,Z",
    "UNREAD_RATIO": bills("reading,multiplier,PT ratio", f"{BILL},100,40,120"),
    "SECOND_OUTCOME": "id,date,outcome,Tampered\nA,2025-01-20,ok,yes",
    "UNREAD_UNITS": "asset,kind,rating,UOM\nT1,transformer,10,MVA",
    "UNREAD_SCALES": "id,date,amount,Unit\nA,2025-01-20,5,cents",
    "UNSIGNED_REVERSAL": "id,date,amount,Type\nA,2025-01-20,5,Refund",
    "OUTCOMES_DISAGREE": "id,date,outcome,Fraud found\nA,2025-01-20,theft,no",
    "UNKNOWN_SCALE": bills("Usage (x100)", f"{BILL},5"),
    "NOT_MULTIPLIED": "asset,month,previous reading,reading,MF,kwh\nT1,2025-01,10,30,40,20",
    "IMPLAUSIBLE_NAMEPLATE": "asset,kind,rating\nT1,transformer,0.25",
    "MAYBE_NOT_MULTIPLIED": "asset,month,kwh,MF\nT1,2025-01,20,40",
    "ODD_RATING": "asset,kind,rating\nT1,transformer,250\nT2,transformer,0.25",
    "UNCLEAR_MONEY": "id,date,Amount (x100)\nA,2025-01-20,5",
    "UNREAD_HEMISPHERE": "id,lat,lon,Hemisphere\nA,31.4,64.2,2",
    "NOT_DEGREES": "id,lat,lon\nA,6523114,387210\nB,6523190,387255",
    "DAY_IN_NO_ZONE": "id,date,outcome\nA,2025-01-20T15:00:00Z,ok",
    "EMPTY_ROW": bills("kwh", ",,,", f"{BILL},5"),
    "TOTALS_ROW": bills("kwh", f"{BILL},5", "Total,,,5"),
    "REPEATED_HEADER": bills("kwh", f"{BILL},5", "id,start,end,kwh"),
    "NOTE_ROW": bills("kwh", f"{BILL},5", "Printed by billing,,,"),
    "UNITS_ROW": bills("usage", ",,,(MWh)", f"{BILL},5"),
    "WHERE": bills("kwh", f"{BILL},5"),
    "NOT_VISITED": visits("clean") + "\nB,,",
    "NO_VALUE": bills("kwh", f"{BILL},"),
    "OTHER_UNIT": bills("usage,unit", f"{BILL},5,kWh", f"{BILL},5,kVArh"),
    "NOT_ELECTRICITY": bills("kwh,Fuel", f"{BILL},5,Electricity", f"{BILL},5,Gas"),
    "LEFT_OUT": bills("kwh,Slot", f"{BILL},1,X", f"{BILL},3,Y"),
    "TOO_MANY_CELLS": bills("kwh", f"{BILL},5", f"{NEXT_BILL},5,6"),
    "UNFINISHED_ROW": visits().replace("outcome", "outcome,note") + "\nA,,,dog",
    "ERROR_CELL": bills("kwh", "#REF!,2025-01-01,2025-02-01,5"),
    "NOT_A_NUMBER": bills("kwh", f"{BILL},five"),
    "NOT_A_DATE": bills("kwh", "A,2025-01-01,soon,5"),
    "NOT_A_MONTH": "id,month,kwh\nA,soon,5",
    "NOT_A_TIME": hours("A,2025-01-07 31:00,1"),
    "WRONG_YEAR": hours("A,2925-01-07 01:00,1"),
    "UNKNOWN_WORD": visits("Dog"),
    "MANY_UNKNOWN_WORDS": visits(*(f"Code {n}" for n in range(11))),
    "UNKNOWN_UNIT": bills("usage,unit", f"{BILL},5,bags"),
    "BANDS_EXCEED_TOTAL": bills("kwh,Peak kWh,Off-peak kWh", f"{BILL},10,30,40"),
    "SWAPPED_DATES": bills("kwh", "A,15/01/2025,15/02/2025,300", "B,01/05/2025,02/05/2025,300"),
    "INTERVAL_WITHOUT_ID": hours(",2025-01-07 01:00,1"),
    "CANCELLED_INTERVAL": hours("A,2025-01-07 01:00,1,yes").replace("kwh", "kwh,cancelled"),
    "REPEATED_INTERVAL": hours("A,2025-01-06 12:00,1"),
    "CONFLICTING_INTERVAL": hours("A,2025-01-06 12:00,2"),
    "INTERVAL_GAP": hours(count=22),
    "DAYS_IN_UTC": hours(zone="Z"),
}
OPTIONS = {
    "WHERE": {"where": ["id=B"]},
    "LEFT_OUT": {"meanings": {"slot": {"x": "use", "y": "skip"}}},
    **{name: {"table": "inspections"} for name in FILES if FILES[name].startswith(visits())},
    "ASSETS_OF_ANOTHER_KIND": {"table": "network"},
    "IMPLAUSIBLE_NAMEPLATE": {"table": "network"},
    "UNREAD_UNITS": {"table": "network"},
    "UNREAD_SCALES": {"table": "payments"},
    "UNSIGNED_REVERSAL": {"table": "payments"},
    "NOT_MULTIPLIED": {"table": "supply"},
    "MAYBE_NOT_MULTIPLIED": {"table": "supply"},
    "ODD_RATING": {"table": "network"},
    "UNCLEAR_MONEY": {"table": "payments"},
    "UNREAD_HEMISPHERE": {"table": "customers"},
    "NOT_DEGREES": {"table": "customers"},
}


def findings_of(opened, name):
    try:
        export = opened(FILES[name], **OPTIONS.get(name, {}))
        verdicts = [verdict for rows in export for verdict in rows.verdicts.kinds]
    except UnreadableFileError as refusal:
        return [problem.finding for problem in refusal.problems]
    return [*(verdict.finding for verdict in verdicts), *export.findings]


def is_of_kind(finding, kind):
    """Variants share a code, so the sentence is compared too, with anything for its values."""
    parts = Formatter().parse(kind.sentence)
    pattern = "".join(re.escape(text) + (".*" if name else "") for text, name, _, _ in parts)
    is_alike = (finding.code, finding.severity) == (kind.code, kind.severity)
    return is_alike and re.fullmatch(pattern, finding.message)


def test_every_declaration_has_a_file():
    assert FILES.keys() == DECLARED.keys()


@pytest.mark.parametrize("name", FILES)
def test_a_small_file_provokes_its_finding(opened, request, name):
    if name == "LATE_ROW_KIND":
        request.getfixturevalue("small_batches")
    findings = findings_of(opened, name)
    assert any(is_of_kind(finding, DECLARED[name]) for finding in findings), findings


@pytest.mark.parametrize("content", [bills("kwh", f"{BILL},5"), hours()])
def test_a_clean_file_provokes_none(opened, content):
    export = opened(content)
    assert not [verdict for rows in export for verdict in rows.verdicts.kinds]
    assert not export.findings


def test_braces_in_a_cell_stay_text(opened):
    (rows,) = opened(visits("{choices}"), "inspections")
    assert "holds '{choices}'" in rows.verdicts.kinds[0].finding.message
