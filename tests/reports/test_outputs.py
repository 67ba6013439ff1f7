import json
import shutil

import openpyxl
import pandas as pd
import pytest

from tests import helpers
from tests.helpers import MONTH, queue_file, queue_of

FORMULA, SCRIPT, ZONE = "=1+1", "</script><script>window.hacked=1</script>", "[a]/<img src=x>"
ENTRIES = 5000


@pytest.fixture(scope="module")
def hostile(original, tables, tmp_path_factory):
    """A queue of 5,000 whose names, addresses and zones try to be code."""
    workspace = shutil.copytree(original, tmp_path_factory.mktemp("hostile") / "workspace")
    customers = tables["customers"].assign(name=FORMULA, address=SCRIPT)
    customers["zone"] = customers["zone"].replace({"North": ZONE, "South": "@SUM(1)"})
    customers.to_csv(workspace / "inbox" / "customers.csv", index=False)
    assert (
        helpers.invoke("--workspace", workspace, "run", "--month", MONTH, "--capacity", ENTRIES)
        == 0
    )
    return workspace


def test_users_text_stays_text_in_csv_workbook_and_geojson(hostile):
    queue = queue_of(hostile)
    assert set(queue["name"]) == {f"'{FORMULA}"}
    assert "'@SUM(1)" in set(queue["zone"])
    assert pd.api.types.is_float_dtype(queue["expected_value"])
    book = openpyxl.load_workbook(queue_file(hostile, "queue.xlsx"))
    assert len(book.sheetnames) == 9
    assert {(sheet["B2"].value, sheet["B2"].data_type) for sheet in book} == {(FORMULA, "s")}
    features = json.loads(queue_file(hostile, "queue.geojson").read_text())["features"]
    assert features[0]["properties"]["address"] == SCRIPT
    assert features[0]["geometry"]["coordinates"] == pytest.approx([-64.2, -31.4], abs=0.2)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_sorts_filters_and_prints_offline(hostile):
    from playwright.sync_api import sync_playwright

    queue, requests, errors = queue_of(hostile), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(queue_file(hostile, "report.html").as_uri())
        rows = page.locator("#queue tbody tr")
        assert rows.count() == 25
        assert SCRIPT in rows.first.inner_text()
        assert rows.first.locator("path.use").get_attribute("d").count("L") > 5
        assert page.evaluate("window.hacked") is None

        for _ in range(2):
            page.click("th[data-key=probability]")
        assert queue.nlargest(1, "probability")["customer_id"].item() in rows.first.inner_text()
        page.select_option("#zone", ZONE)
        in_zone = (queue["zone"] == ZONE).sum()
        assert page.inner_text("#shown") == f"1 to 25 of {in_zone}"
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert rows.count() == in_zone
        page.select_option("#zone", "")
        page.fill("#search", queue["customer_id"].iloc[-1])
        assert rows.locator("td:first-child").all_inner_texts() == [f"{ENTRIES:,}"]
    assert not errors
    assert [url.split(":")[0] for url in requests if not url.startswith("data:")] == ["file"]
