import re

import numpy as np
import pandas as pd
import pytest

from metersift.reports.losses import losses_page
from tests.balance.town import SETTINGS, Balanced, Town, visits_to

MARKUP = "<img src=x>T2"


def records_of(ids):
    return pd.DataFrame({"name": "<i>Owner of " + ids, "address": "1 High Street"})


def page_of(found, folder, language="en"):
    settings = SETTINGS.changed({"language": language, "case": {"currency": "EUR"}})
    text = losses_page(found.balance, found.ranked, found.parts, records_of, settings)
    (folder / "report.html").write_text(text, encoding="utf-8")
    return folder / "report.html"


@pytest.fixture(scope="module")
def found():
    town = Town()
    town.billed.loc["T1-01", "2024-07":] *= 0.3
    town.hooked.loc["T2"], town.recorded.loc["T3", "2024-09":] = 5000, 0
    return Balanced({name: rows.replace("T2", MARKUP) for name, rows in town.tables().items()})


@pytest.mark.parametrize("width", [390, 1280])
def test_an_area_opens_from_the_table_and_from_the_map(found, tmp_path, open_page, width):
    page = open_page(page_of(found, tmp_path), width)
    assert page.locator("h2").all_inner_texts()[:3] == [
        "Losses as a share of the supply",
        "Where the energy goes",
        "Areas, worst first",
    ]
    worst, second = page.locator("#area-1"), page.locator("#area-2")
    assert not worst.locator(".chart").is_visible()
    worst.get_by_role("button", name=MARKUP).click()
    assert "no account are the likely cause. Patrol the line." in worst.inner_text()
    page.locator(".map a[href='#area-2'] circle").click()
    assert (
        second.locator(".suspects li")
        .first.inner_text()
        .startswith("T1-01 <i>Owner of T1-01, 1 High Street")
    )
    assert "September 2024" in page.locator("section", has_text="1 supply meter to").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_on_paper_the_worst_areas_are_open_and_in_the_readers_language(found, tmp_path, open_page):
    page = open_page(page_of(found, tmp_path, "es"))
    page.emulate_media(media="print")
    assert "Una pérdida empezó en julio de 2024" in page.locator("#area-2").inner_text()


def test_a_loss_that_is_over_names_its_visit_and_the_whole_loss_is_priced(tmp_path, open_page):
    town = Town()
    town.billed.loc["T1-01", :"2024-06"] -= 200
    town.hooked.loc["T2"] = 1000
    found = town.balanced(inspections=visits_to(["T1-01"], "2024-06-20", "fraud"))
    page = open_page(page_of(found, tmp_path))
    assert "1,980" in page.locator(".tile", has_text="worth").inner_text()
    assert re.search("between .* EUR", page.locator(".tile", has_text="worth").inner_text())
    page.locator("#area-2 button").click()
    area = page.locator("#area-2").inner_text()
    assert "since at least January 2024" in area
    assert "It ended in June 2024, which the visit of 20 Jun 2024 explains." in area
    assert "T1-01 <i>Owner of T1-01" in page.locator("#area-2 .caught").inner_text()
    assert "Likeliest" not in area


def test_with_no_sound_month_the_page_says_so(tmp_path):
    town = Town()
    town.recorded.loc[["F1", "T1"]], town.recorded.loc[["T2", "T3"]] = np.nan, 0
    text = page_of(town.balanced(), tmp_path).read_text(encoding="utf-8")
    assert "nothing can be balanced" in text
    assert "2 assets have no supply meter" in text
