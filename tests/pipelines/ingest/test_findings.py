"""Every finding about rows, bills and deliveries, each from files that provoke it."""

import re
from string import Formatter

import pandas as pd
import pytest

from metersift.common.errors import UsageError
from metersift.findings import bills, deliveries, rows
from metersift.findings.registry import BY_SUBJECT
from metersift.pipelines.ingest.checking import check_files
from metersift.pipelines.job import reading
from metersift.settings.sources import Source, Upload
from tests.pipelines.ingest.files import IDS, month


def file(table, header, *lines, **source):
    return table, "\n".join([header, *lines, ""]), Source(**source)


def frame(table, *parts):
    return table, pd.concat(parts).to_csv(index=False), Source()


def billed(*lines, more="", **source):
    """One customer's bills: start, end, kWh and any `more` columns."""
    header = f"customer_id,period_start,period_end,kwh{more}"
    return file("readings", header, *(f"00001,{line}" for line in lines), **source)


def read(*registers):
    """One customer's register, read on the 15th of each month."""
    lines = [f"00001,2025-{3 + at:02d}-15,{each}" for at, each in enumerate(registers)]
    return file("readings", "customer_id,period_end,register_end", *lines)


def chained(days):
    lines = [f"00001,{day},{100 * at},{100 * at + 100}" for at, day in enumerate(days)]
    return file("readings", "customer_id,period_end,register_start,register_end", *lines)


def network(*lines, more=""):
    return file("network", f"asset_id,kind,parent_id{more}", *lines)


def visit(values, more):
    return file("inspections", f"customer_id,inspected_on,outcome{more}", f"00001,{values}")


MARCH, APRIL = "2025-03-01,2025-04-01", "2025-04-01,2025-05-01"
FEEDER = network("F1,feeder,")
ON_T1 = file("customers", "customer_id,transformer", "00001,T1")
PLACED = network("T1,transformer,,-31,-64", more=",latitude,longitude")
READ_DAYS = pd.date_range("2022-01-05", periods=24, freq="45D")
WITHOUT_ZEROS = frame("readings", month("2025-03", [each.lstrip("0") for each in IDS]))
OF_STRANGERS = frame("readings", month("2025-03", [f"X{each}" for each in IDS]))
BANDS = billed(f"{MARCH},100,peak", f"{MARCH},100,off peak", f"{MARCH},300,total", more=",band")

# They follow a workspace with 60 customers in two zones, and their bills for January and February.
CASES = {
    rows.MISSING_ID: file("readings", "customer_id,month,kwh", ",2025-03,300"),
    rows.ROUNDED_ID: frame("readings", month("2025-03", ["1.23E+11"])),
    rows.MISSING_DATE: billed(f"{MARCH},300", "2025-03-01,,300"),
    rows.DATE_OUT_OF_RANGE: billed("2099-03-01,2099-04-01,300"),
    rows.BAD_PERIOD: billed("2015-03-01,2025-04-01,300"),
    rows.USE_OUT_OF_RANGE: visit("2025-03-03,fraud,-5", ",recovered_kwh"),
    rows.KWH_OUT_OF_RANGE: billed(f"{MARCH},99000000000"),
    rows.REGISTER_OUT_OF_RANGE: read(1000, -5),
    rows.BAD_MULTIPLIER: billed(
        f"{MARCH},,10,20,0", more=",register_start,register_end,multiplier"
    ),
    rows.BAD_RATING: billed(f"{MARCH},300,9", more=",payment_rating"),
    rows.BAD_LATITUDE: file("customers", "customer_id,latitude,longitude", "00001,91,10"),
    rows.BAD_LONGITUDE: file("customers", "customer_id,latitude,longitude", "00001,10,181"),
    rows.MISSING_OUTCOME: visit("2025-03-03,", ""),
    rows.NO_OUTCOME_COLUMN: file(
        "inspections", "customer_id,inspected_on,collected_amount", "00001,2025-03-03,50"
    ),
    rows.AMOUNT_OUT_OF_RANGE: visit("2025-03-03,fraud,-5", ",cost"),
    rows.MISSING_AMOUNT: file("payments", "customer_id,paid_on,amount", "00001,2025-03-03,0"),
    rows.PAYMENT_OUT_OF_RANGE: file("payments", "id,paid_on,amount", "00001,2025-03-03,1e13"),
    rows.COUNT_OUT_OF_RANGE: visit("2025-03-03,fraud,-5", ",accounts_opened"),
    rows.MISSING_KIND: network("F1,,"),
    rows.BAD_NAMEPLATE: network("T1,transformer,,-5", more=",rated_kva"),
    rows.BAD_LOSS_SHARE: network("F1,feeder,,3", more=",technical_loss_share"),
    bills.EXACT_DUPLICATE: billed(f"{MARCH},300", f"{MARCH},300"),
    bills.VOID_BILL: billed(f"{MARCH},300,yes", f"{APRIL},300,no", more=",is_cancelled"),
    bills.CANCELLED_BILL: billed(f"{MARCH},300", f"{MARCH},-300"),
    bills.SUPERSEDED_BILL: frame("readings", month("2025-02", kwh=-300)),
    bills.REPLACED_ESTIMATE: billed(f"{MARCH},300,yes", f"{MARCH},280,no", more=",is_estimated"),
    bills.BAND_BESIDE_TOTAL: BANDS,
    bills.BANDS_DISAGREE: BANDS,
    bills.CONTAINED_BILL: billed(f"{MARCH},300", "2025-03-20,2025-04-01,100"),
    bills.CONFLICTING_DUPLICATE: billed(f"{MARCH},300", f"{MARCH},280"),
    bills.OVERLAP: billed(f"{MARCH},300", "2025-03-20,2025-05-01,400"),
    bills.FIRST_BILL: file("readings", "customer_id,period_end,kwh", "new,2025-03-15,300"),
    bills.LONG_GAP: file(
        "readings", "customer_id,period_end,kwh", "new,2019-03-15,300", "new,2025-03-15,300"
    ),
    bills.NEGATIVE_USE: billed(f"{MARCH},-300"),
    bills.REGISTER_ROLLOVER: read(99500, 99800, 100),
    bills.BACKWARD_REGISTER: read(5000, 5300, 40),
    bills.FALSE_READ: read(5000, 5300, 40, 5900),
    bills.MISDATED_READ: read(5000, 5600, 5300),
    bills.METER_SWAP: billed(f"{MARCH},300,old", f"{APRIL},300,new", more=",meter_id"),
    bills.ESTIMATED_BILL: billed(f"{MARCH},300,yes", f"{APRIL},300,no", more=",is_estimated"),
    bills.BILLING_GAP: billed(f"{MARCH},300", "2025-05-01,2025-06-01,300"),
    bills.EXPORTED_ENERGY: billed(f"{MARCH},300,export", more=",direction"),
    bills.SPLIT_BILL: billed(f"{MARCH},300", f"{MARCH},280", repeated_rows="sum"),
    deliveries.UNREADABLE_FILE: ("readings", "PK\x03\x04 cut short", Source()),
    deliveries.NO_ROWS: frame("readings", month("2025-03", kwh="")),
    deliveries.TOO_MANY_BAD_ROWS: frame("readings", month("2025-03", kwh=["x"] * 6 + [300] * 54)),
    deliveries.ENERGY_LOST: frame("readings", month("2025-03"), month("2025-03", IDS[::5], 900)),
    deliveries.NO_MONTHS: read(5000),
    deliveries.MISSING_COLUMNS: [
        billed(f"{MARCH},300,no", more=",is_estimated"),
        billed(f"{APRIL},300"),
    ],
    deliveries.DATES_CONTRADICT_REGISTERS: chained(READ_DAYS[::-1].strftime("%Y-%m-%d")),
    deliveries.DATES_SEEM_SWAPPED: chained(
        f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%Y-%m-%d}" for day in READ_DAYS
    ),
    deliveries.IDS_LOST_ZEROS: WITHOUT_ZEROS,
    deliveries.LEADING_ZEROS: WITHOUT_ZEROS,
    deliveries.IDS_UNMATCHED: OF_STRANGERS,
    deliveries.ALL_IDS_NEW: file("customers", "customer_id,zone", *(f"X{i},Town" for i in IDS)),
    deliveries.UNKNOWN_IDS: OF_STRANGERS,
    deliveries.CONFLICTING_CUSTOMER: file("customers", "customer_id,zone", "00001,A", "00001,B"),
    deliveries.IDENTIFIER_COLUMN: file("customers", "customer_id,dni", *(f"{i},7{i}" for i in IDS)),
    deliveries.MONTH_OF_ZEROS: frame("readings", month("2025-03", kwh=0)),
    deliveries.UNIT_SHIFT: frame("readings", month("2025-03", kwh=300_000)),
    deliveries.UNIT_SHIFT_WITHIN_FILES: frame(
        "readings", month("2025-03"), month("2025-04", kwh=300_000)
    ),
    deliveries.TRUNCATED_EXPORT: frame("readings", month("2025-03", IDS[::2])),
    deliveries.SHORT_MONTH_BESIDE_WHOLE_ONES: frame(
        "readings", month("2025-03", IDS[::2]), month("2025-04")
    ),
    deliveries.STRAY_BILLS: frame("readings", month("2025-03"), month("2025-06", IDS[:1])),
    deliveries.MISSING_ZONE: frame("readings", month("2025-03", IDS[12:])),
    deliveries.REPEATED_ASSET: network("F1,feeder,", "F1,feeder,"),
    deliveries.NETWORK_LOOP: network("F1,feeder,F2", "F2,feeder,F1"),
    deliveries.DATED_NETWORK_LOOP: network(
        "F1,feeder,F2,2024-01-01", "F2,feeder,F1,2025-01-01", more=",valid_from"
    ),
    deliveries.UNKNOWN_TRANSFORMER: [FEEDER, file("customers", "customer_id,transformer", "1,T9")],
    deliveries.UNKNOWN_FEEDER: [FEEDER, file("customers", "customer_id,feeder", "1,F9")],
    deliveries.UNKNOWN_ASSET: [FEEDER, file("supply", "asset_id,month,kwh", "F9,2025-03,9000")],
    deliveries.UNKNOWN_SUBJECT: [FEEDER, file("events", "asset,date,kind", "T9,2025-03-03,tip")],
    deliveries.SUPPLY_OVER_BILLS: [ON_T1, file("supply", "asset,month,kwh", "T1,2025-02,12000")],
    deliveries.SUPPLY_UNDER_BILLS: [ON_T1, file("supply", "asset,month,kwh", "T1,2025-02,8")],
    deliveries.SUPPLY_OVER_RATING: [
        network("T1,transformer,,10", more=",rated_kva"),
        file("supply", "asset,month,kwh", "T1,2025-02,900000"),
    ],
    deliveries.FAR_COORDINATES: [PLACED, file("customers", "id,lat,lon", "00001,10,10")],
    deliveries.MIRRORED_COORDINATES: [PLACED, file("customers", "id,lat,lon", "00001,31,64")],
    deliveries.DATES_OUTSIDE_BILLS: visit("2019-03-03,clean", ""),
    deliveries.ALL_DATES_BEFORE_BILLS: file(
        "events", "id,date,kind", *(f"{each},2019-03-03,tip" for each in IDS)
    ),
    deliveries.UNKNOWN_PARENT: network("T1,transformer,F9"),
}
# These are provoked in tests/findings/test_queues.py and tests/cli/test_setup.py.
ELSEWHERE = {rows.ERASED_CUSTOMER, rows.ROWS_ERASED, deliveries.UNKNOWN_OUTCOME}


def fits(text, template):
    parts = Formatter().parse(template)
    return re.fullmatch("".join(re.escape(s) + ".*" * bool(name) for s, name, _, _ in parts), text)


def test_every_declaration_has_a_case():
    declared = {kind for name in ("Rows", "Bills", "Deliveries") for kind in BY_SUBJECT[name]}
    assert declared == {*CASES, *ELSEWHERE}


@pytest.mark.parametrize("kind", CASES, ids=lambda kind: kind.code)
def test_a_file_provokes_its_finding(two_months, tmp_path, kind):
    files, uploads = CASES[kind] if isinstance(CASES[kind], list) else [CASES[kind]], []
    for at, (table, text, source) in enumerate(files):
        (path := tmp_path / f"{at}.csv").write_text(text)
        uploads.append(Upload(path, table, source))
    job = reading(two_months)
    review = check_files(job, uploads, job.dataset.deliveries, tmp_path)
    found = [finding for each in review.deliveries for finding in each.findings]
    found += [finding for each in review.unreadable for finding in each.objections]
    (finding,) = [each for each in found if each.code == kind.code]
    assert finding.severity == kind.severity
    assert fits(finding.message, kind.sentence)
    assert fits(finding.remedy, "" if kind.severity == "info" else kind.remedy)


def test_an_override_of_no_known_code_is_refused_with_the_nearest(operator):
    with pytest.raises(UsageError, match="Did you mean 'truncated_export'"):
        operator.send("readings", month("2025-03"), accepted={"truncated_exports": "A strike"})
    assert operator.latest_month == "2025-02"
