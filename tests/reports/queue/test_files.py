import json
import re
import shutil
import subprocess
import time
from dataclasses import replace
from datetime import date

import openpyxl
import pandas as pd
import pytest

from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.reports.queue.files import queue_csv
from metersift.settings.sources import Upload
from tests import helpers
from tests.reports.queues import NO_CREWS, TWO_CREWS, contents_of, plan_of, written

HEADINGS = [
    *("customer_id", "name", "address", "meter_id", "tariff", "zone", "reasons", "flags"),
    *("inspected_on", "outcome", "is_confirmed", "recovered_kwh", "crew", "sheet_code"),
]


def workbook_of(contents, folder):
    return openpyxl.load_workbook(written(contents, folder) / "queue.xlsx")


def column_of(sheet, heading):
    return next(cells[1:] for cells in sheet.iter_cols(values_only=True) if cells[0] == heading)


def test_without_crews_the_workbook_has_a_sheet_a_zone_in_street_order(tmp_path):
    plan = plan_of(6)
    plan.queue["zone"] = ["WEST", "West", "west", None, "East", "East"]
    plan.queue["address"] = ["100 Elm Street", "2 Oak Street", "9 Elm Street", None, None, None]
    book = workbook_of(contents_of(plan), tmp_path)
    assert book.sheetnames == ["East", "West", "No zone", "Reserve"]
    assert [cell.value for cell in book["West"][1]] == HEADINGS
    assert column_of(book["West"], "address") == ("9 Elm Street", "100 Elm Street", "2 Oak Street")
    assert not (tmp_path / "routes.csv").exists()


def test_any_zone_can_name_a_sheet(tmp_path):
    zones = ["😀" * 20, "😀" * 21, "a" + "😀" * 20, "'[a]:*?/\\'", "???", "History", "Reserve"]
    plan = plan_of(len(zones))
    plan.queue["zone"] = zones
    book = workbook_of(contents_of(plan), tmp_path)
    assert {column_of(sheet, "zone")[0] for sheet in book.worksheets[:-1]} == set(zones)
    assert max(len(name.encode("utf-16-le")) for name in book.sheetnames) <= 2 * 31


def test_the_workbook_and_routes_file_agree_on_each_crews_turns(tmp_path):
    book = workbook_of(contents_of(plan_of(30), field=TWO_CREWS), tmp_path)
    routes = pd.read_csv(tmp_path / "routes.csv", dtype={"customer_id": str})
    assert list(routes)[:4] == ["crew", "day", "stop", "customer_id"]
    assert book.sheetnames == ["Crew 1", "Crew 2", "Reserve"]
    assert [cell.value for cell in book["Crew 1"][1]] == ["day", "stop", "near_route", *HEADINGS]
    for crew, rows in routes.groupby("crew"):
        for name in ("day", "stop", "customer_id", "meter_id"):
            assert column_of(book[f"Crew {crew}"], name) == tuple(rows[name])
    first_day = routes.query("crew == 1 and day == 1")
    assert [each.id for each in book["Crew 1"].row_breaks.brk] == [1 + len(first_day)]
    near = pd.read_csv(tmp_path / "reserve.csv")[["near_crew", "near_day"]].to_numpy()
    assert column_of(book["Reserve"], "near_route") == tuple(f"Crew {c}, day {d}" for c, d in near)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_each_day_prints_on_a_sheet_of_its_own_with_all_its_columns(tmp_path):
    book = workbook_of(contents_of(plan_of(30), field=TWO_CREWS), tmp_path)
    assert not book["Crew 1"].sheet_properties.pageSetUpPr.fitToPage, "Excel would drop the breaks."
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--convert-to", "pdf", "queue.xlsx"], cwd=tmp_path, check=True
    )
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "queue.pdf", "-"], text=True)
    *days, _reserve = text.split("\f")[:-1]
    routes = pd.read_csv(tmp_path / "routes.csv", dtype={"customer_id": str})
    expected = routes.groupby(["crew", "day"])["customer_id"].agg(list).tolist()
    assert [re.findall(r"\b\d{8}\b", day) for day in days] == expected
    assert all(re.search("day +stop .* recovered_kwh +crew", day) for day in days)


def test_what_crews_get_is_the_same_whatever_the_ranks_sources_and_reasons(tmp_path):
    plan, other = plan_of(15), plan_of(15)
    for name in ("rank", "score", "probability", "expected_kwh", "expected_value", "selected_as"):
        other.queue[name] = other.queue[name].to_numpy()[::-1]
    other.queue[["source", "reasons"]] = "tip", "Reported on 2 May 2025: tip."
    other.reserve["reasons"] = "No single fact stands out."
    other = replace(other, queue=other.queue.sort_values("rank", ignore_index=True))
    for field, count in ((NO_CREWS, 1), (TWO_CREWS, 5)):
        first, second = (
            helpers.contents(written(contents_of(each, field=field), tmp_path / f"{at}{count}"))
            for at, each in enumerate((plan, other))
        )
        for_crews = [name for name in first if re.match("crews|routes|queue.xlsx", name)]
        assert len(for_crews) == count
        assert [first[name] for name in for_crews] == [second[name] for name in for_crews]


def test_every_file_comes_out_the_same_at_another_time(tmp_path):
    first = written(contents_of(plan_of(15), "pt", TWO_CREWS), tmp_path / "first")
    time.sleep(2)  # A zip file's clock ticks every two seconds.
    again = contents_of(plan_of(15), "pt", TWO_CREWS)
    assert helpers.contents(written(again, tmp_path / "second")) == helpers.contents(first)
    assert (first / "queue.csv").read_bytes() == queue_csv(again.plan).encode()


@pytest.mark.parametrize("text", ["=1+1", "{=1+1}", "@SUM(1)", "<r>&</r>", "mailto:a", "007"])
def test_users_text_stays_text_in_csv_workbook_and_geojson(tmp_path, text):
    plan = plan_of(3)
    plan.queue["name"] = text
    cell = workbook_of(contents_of(plan, field=TWO_CREWS), tmp_path)["Crew 1"]["E2"]
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)
    for name in ("queue.csv", "routes.csv"):
        names = set(pd.read_csv(tmp_path / name, dtype=str)["name"])
        assert names == {f"'{text}" if text[0] in "=@" else text}
    feature = json.loads((tmp_path / "queue.geojson").read_text())["features"][0]
    assert feature["properties"]["name"] == text
    assert feature["geometry"]["coordinates"] == pytest.approx([-64.2, -31.4], abs=0.2)


def fill_in(sheet):
    """As a crew would, with each choice of the lists in turn."""
    day, outcome, confirmed, kwh = sheet.data_validations.dataValidation
    outcomes, answers = (rule.formula1.strip('"').split(",") for rule in (outcome, confirmed))
    for rule, values in (
        (day, [date(2025, 6, 3)] * len(outcomes)),
        (outcome, outcomes),
        (confirmed, answers),
        (kwh, [1205.5]),
    ):
        for (cell,), value in zip(sheet[str(rule.sqref)], values, strict=False):
            cell.value = value


@pytest.mark.parametrize("field", [NO_CREWS, TWO_CREWS], ids=["by zone", "by crew"])
@pytest.mark.parametrize("language", ["en", "es", "pt"])
def test_the_filled_workbook_reads_back_with_its_crew(new_job, tmp_path, language, field):
    contents = contents_of(plan_of(18), language, field)
    book = workbook_of(contents, tmp_path / "out")
    sheet = book.worksheets[1]
    fill_in(sheet)
    book.save(tmp_path / "queue.xlsx")
    ingest_files(new_job, [Upload(tmp_path / "queue.xlsx", "inspections")])

    visits = pd.concat(new_job.dataset.inspections_in_parts(1000)).set_index("customer_id")
    ids = column_of(sheet, contents.language.translate("customer_id"))[:5]
    assert len(visits) == 5
    visits = visits.loc[list(ids)]
    assert visits["outcome"].tolist() == ["fraud", "fault", "clean", "no_access", "pending"]
    assert visits["is_confirmed"].tolist()[:2] == [True, False]
    assert visits["recovered_kwh"].dropna().tolist() == [1205.5]
    assert set(pd.to_datetime(visits["inspected_on"])) == {pd.Timestamp("2025-06-03")}
    assert set(visits["crew"].dropna()) == ({"2"} if field.crews else set())


def test_a_blank_in_a_crews_second_copy_erases_nothing(new_job, tmp_path):
    written(contents_of(plan_of(18), "es", TWO_CREWS), tmp_path)
    for at, (crew, has_a_blank) in enumerate([(1, False), (2, False), (1, True)]):
        book = openpyxl.load_workbook(tmp_path / "queue.xlsx")
        fill_in(sheet := book[f"Cuadrilla {crew}"])
        if has_a_blank:
            next(cell for cell in sheet[2] if cell.value == "fraude").value = None
        book.save(tmp_path / f"{at}.xlsx")
        ingest_files(new_job, [Upload(tmp_path / f"{at}.xlsx", "inspections")])
    visits = pd.concat(new_job.dataset.inspections_in_parts(1000))
    assert visits["crew"].value_counts().to_dict() == {"1": 5, "2": 5}
    assert sorted(visits.loc[visits["outcome"] == "fraud", "crew"]) == ["1", "2"]
