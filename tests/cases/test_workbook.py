import shutil
import subprocess
from dataclasses import replace
from datetime import date
from io import BytesIO
from pathlib import Path

import openpyxl
import pytest

from metersift.cases.case_file import thawed
from metersift.reports.case_workbook import case_workbook
from tests.cases.calculator import SEASONS, uneven_bills
from tests.results.conftest import THIEF, bills_of

PRICES = [{"per_kwh": 0.175}, {"per_kwh": 0.2315, "valid_from": "2024-07-11"}]


def sheet_of(file, **options):
    return openpyxl.load_workbook(BytesIO(case_workbook(file)), **options).active


def figure(sheet, name):
    return next(row[3] for row in sheet.iter_rows(values_only=True) if row[0] == name)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_works_out_every_figure_again_and_follows_a_changed_bill(file_of, tmp_path):
    bills, found = uneven_bills(3), date(2024, 10, 9)
    options = {
        "seasonal": {},
        "similar": {"method": "similar_customers"},
        "brazil": {"rules": "brazil"},
        "india": {"rules": "india"},
        "power": {"method": "contracted_power", "kw": 4.6},
    }
    files = {
        name: file_of(bills, SEASONS, found, prices=PRICES, **each)
        for name, each in options.items()
    }
    files["frozen"] = thawed((Path(__file__).parent / "claim_version_1.json").read_text())
    sheets = {name: sheet_of(file) for name, file in files.items()}

    # One bill of the reference is raised in the sheet, and in the data of the file to compare with.
    raised = bills[~bills["is_estimated"]].index[5]
    sheets["changed"] = sheet_of(files["seasonal"])
    (cell,) = (each for each in sheets["changed"]["D"] if each.value == bills["kwh"][raised])
    cell.value = bills.loc[raised, "kwh"] = cell.value + 40
    files["changed"] = file_of(bills, SEASONS, found, prices=PRICES)
    assert files["changed"].claim.amount > files["seasonal"].claim.amount

    # openpyxl saves no results, so LibreOffice has only the formulas to go by.
    for name, sheet in sheets.items():
        sheet.parent.save(tmp_path / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        tmp_path / "out",
    ]
    subprocess.run([*command, *tmp_path.glob("*.xlsx")], check=True, capture_output=True)

    for name, file in files.items():
        again = openpyxl.load_workbook(tmp_path / "out" / f"{name}.xlsx", data_only=True).active
        assert figure(sheets[name], "Amount EUR").startswith("=")
        assert figure(again, "Amount EUR") == pytest.approx(file.claim.amount, abs=1e-6) != 0
        for row in sheet_of(file, data_only=True).iter_rows():
            for ours in (each for each in row if isinstance(each.value, int | float)):
                assert again[ours.coordinate].value == pytest.approx(ours.value, abs=1e-6), name


def test_users_text_is_never_a_formula_or_a_link(file_of):
    file = file_of(bills_of("a", [10] * 15 + [4] * 6))
    texts = ["=1+1", "https://example.org/"]
    sheet = sheet_of(replace(file, record=dict(zip(["name", "address"], texts, strict=True))))
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"][1:3]]
    assert cells == [(text, "s", None) for text in texts]


def test_the_command_writes_a_workbook_with_or_without_a_claim(office, tmp_path):
    path = tmp_path / "new" / "case.XLSX"
    office("case", THIEF, "--out", path)
    assert figure(openpyxl.load_workbook(path, data_only=True).active, "Amount EUR") == 164.7
    office("case", "home 0", "--out", path)
    assert "nothing to bill" in openpyxl.load_workbook(path).active["A2"].value
