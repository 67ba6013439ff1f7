import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from metersift.common.measurements import QueueResult
from metersift.common.months import DAYS_A_MONTH
from metersift.features import columns
from metersift.findings import Kind
from metersift.findings import queue as queue_findings
from tests.reports.queues import TWO_CREWS, contents_of, plan_of, written

SCRIPT, ODD_ZONE = "</script><script>window.hacked=1</script>", '"><img src=x> & #50%+'
ROWS = "#queue tbody tr"
# As the first release stored it: 0 kWh for a blank column, and an interval of any width.
APRIL = QueueResult(
    "2025-04", 57, 12, 3, 0, 2, 4, 0.0, 12 / 57, (0.12, 0.33), 0, None, (0.6, 1702.4)
)


@pytest.fixture(scope="module")
def plan():
    plan = plan_of(100)
    queue = plan.queue
    queue["zone"] = ["West"] * 10 + ["WEST"] * 9 + [None] * 5 + [ODD_ZONE] * 2 + ["North"] * 74
    queue.loc[40, ["name", "customer_id"]] = "José Muñoz", "00000627"
    queue.loc[3, "source"] = "relapse"
    queue.loc[50, "flags"] = "empty_home"
    queue.loc[24, ["name", "address", "reasons", "source"]] = SCRIPT
    queue.loc[25, "customer_id"] = "constructor"
    queue.loc[26, ["score", "probability", *columns.starting_with(queue, columns.USE)]] = np.nan
    queue.loc[1, columns.starting_with(queue, columns.USE)] *= 40
    queue.loc[97:, "latitude"] = np.nan, 31.4, 95
    return plan


@pytest.fixture(scope="module")
def reports(plan, tmp_path_factory):
    def report(language, **values):
        contents = contents_of(plan, language, past_queues=[APRIL], **values)
        return written(contents, tmp_path_factory.mktemp(language)) / "report.html"

    return {"en": report("en"), "es": report("es", field=TWO_CREWS), "pt": report("pt")}


@pytest.fixture
def page(open_page, reports):
    return open_page(reports["en"])


def ids_shown(page):
    return page.locator("#queue button.open").all_inner_texts()


def tiles(page):
    return page.locator(".tile b").all_inner_texts()


def test_back_brings_the_chosen_zones_rows_and_page(page, reports):
    page.select_option("#zone", "North")
    page.click("#next")
    before = ids_shown(page)
    page.goto(reports["pt"].as_uri())
    page.go_back()
    assert page.input_value("#zone") == "North"
    assert page.inner_text("#shown") == "26 to 50 of 74"
    assert ids_shown(page) == before


def test_a_zone_is_offered_once_and_so_is_no_zone(page):
    options = page.locator("#zone option").all_inner_texts()
    assert options == ["All zones", ODD_ZONE, "No zone", "North", "West"]
    for zone, visits in (("West", 19), ("No zone", 5)):
        page.select_option("#zone", zone)
        assert page.locator(ROWS).count() == visits


def test_a_zone_prints_for_its_crew_on_two_headed_pages(page, plan, printed):
    page.select_option("#zone", "West")
    sheets = printed(page)
    text = "".join(sheets)
    assert len(sheets) == 2
    assert "West · 19 visits" in sheets[0]
    assert all("Customer" in sheet and "Zone" in sheet and "Why" in sheet for sheet in sheets)
    assert text.count("Latest real bill") == 19
    on_paper = [each for each in plan.queue["customer_id"] if each in text]
    assert on_paper == plan.queue["customer_id"].head(19).tolist()
    assert on_paper != sorted(on_paper, key=text.index), "Rank order would show the random visits."
    for left_out in (
        "100 visits",
        "Probability",
        "Use fell",
        "peers",
        "relapse",
        *plan.desk_review["customer_id"],
    ):
        assert left_out not in text


def test_the_whole_queue_prints_with_its_figures_and_no_desk_review(page, plan, printed):
    text = "".join(printed(page))
    assert all(each in text for each in ("Probability", "Drift", *plan.queue["customer_id"]))
    assert ("Use fell" in text, "Latest real bill" in text) == (True, False)
    assert not any(each in text for each in plan.desk_review["customer_id"])
    assert page.locator(ROWS).count() == 25


@pytest.mark.parametrize(
    ("button", "sort", "column"),
    [
        ("#print-for-crew", "-customer_id", "customer_id"),
        ("#print", "-expected_kwh", "expected_kwh"),
    ],
)
def test_a_zone_prints_in_the_order_chosen(page, plan, printed, button, sort, column):
    page.goto(f"{page.url}#zone=West&sort={sort}")
    page.evaluate("window.print = () => {}; null")
    page.click(button)
    text = "".join(printed(page))
    expected = plan.queue.head(19).sort_values(column, ascending=False)["customer_id"].tolist()
    assert sorted(expected, key=text.index) == expected
    assert ("Probability" in text, "▼" in text) == (button == "#print", True)


def test_no_order_on_a_crews_paper_gives_the_ranks_away(page, plan):
    def on_paper(sort):
        page.goto(f"{page.url.split('#')[0]}#zone=West&sort={sort}")
        page.wait_for_selector(f"th[data-key={sort.lstrip('-')}][aria-sort]")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        return ids_shown(page)

    by_place = on_paper("rank")
    assert by_place != plan.queue["customer_id"].head(19).tolist()
    assert on_paper("zone") == on_paper("-probability") == by_place


def test_an_address_finds_its_own_entries_alone(page, plan):
    for typed, address in {
        "38 Oak Street": "38 Oak Street",
        "oak street, 38": "38 Oak Street",
        "12 oak": "12 Oak Street",
        "156 Elm Street": "none, though every reason has 156",
    }.items():
        page.fill("#search", typed)
        assert ids_shown(page) == [*plan.queue["customer_id"][plan.queue["address"] == address]]
    page.fill("#search", "fell 62 %")
    assert page.inner_text("#shown") == "1 to 25 of 99"


def test_no_banner_names_a_setting_or_a_command(open_page, tmp_path):
    far_away = TWO_CREWS.model_copy(update={"depot": TWO_CREWS.depot[::-1]})
    page = open_page(written(contents_of(plan_of(5), field=far_away), tmp_path) / "report.html")
    depot = page.inner_text('.notice:has-text("The depot is")')
    notes = [kind.sentence for kind in vars(queue_findings).values() if isinstance(kind, Kind)]
    assert [each for each in (depot, *notes) if re.search(r"\w\.\w|metersift|--", each)] == []


def test_search_ignores_accents_spaces_and_underscores(page, plan):
    flagged = plan.queue.loc[50, "customer_id"]
    for typed in ("munoz", "MUÑOZ jose", " 00000627", "empty home", "empty_home"):
        page.fill("#search", typed)
        assert ids_shown(page) == [flagged if "empty" in typed else "00000627"]
    page.fill("#search", "nobody at all")
    assert page.inner_text("#shown") == "No entry matches."


@pytest.mark.parametrize("language", ["en", "es", "pt"])
def test_on_a_phone_nothing_is_wider_than_its_box(open_page, reports, language):
    page = open_page(reports[language], width=390)
    too_wide = """[...document.querySelectorAll("html, section, .scroller, dialog")]
        .filter((box) => box.scrollWidth > box.clientWidth)
        .map((box) => box.outerHTML.slice(0, 99))"""
    assert page.locator(ROWS).first.bounding_box()["y"] < 700
    page.tap("#totals > summary")
    assert page.is_visible(".map")
    assert page.evaluate(too_wide) == []
    is_whole = """(menu) => { const shown = menu.offsetWidth;
        menu.style = "flex: none"; return menu.offsetWidth <= shown; }"""
    assert all(menu.evaluate(is_whole) for menu in page.locator("select").all())
    assert page.locator(f"{ROWS} td").last.bounding_box()["width"] > 300
    page.locator(ROWS).first.tap()
    assert page.is_visible("#customer")
    assert page.evaluate(too_wide) == []


def test_next_shows_the_top_of_the_page_and_keeps_the_focus(page):
    page.click("#next")
    for shown in ("26 to 50", "51 to 75", "76 to 100", "76 to 100"):
        assert page.inner_text("#shown") == f"{shown} of 100"
        assert page.evaluate("document.activeElement.id") == "next"
        assert 0 < page.locator(ROWS).first.bounding_box()["y"] < 200
        assert page.locator("#next").bounding_box()["y"] < 800
        page.keyboard.press("Enter")


def test_tiles_and_map_follow_the_filter(page, plan):
    assert "3 visits are not on the map" in page.inner_text("#overview")
    assert page.get_attribute("#marks .chosen", "d").count("M") == 97
    page.click("#zones >> text=West")
    page.wait_for_selector("text=West · 19 visits")
    totals = plan.queue.head(19)[["probability", "expected_kwh", "expected_value"]].sum()
    assert tiles(page) == [
        "19",
        f"{totals.iloc[0]:.1f}",
        *map("{:,.0f}".format, totals[1:]),
    ]
    assert page.get_attribute("#marks .chosen", "d").count("M") == 19
    assert "random" not in page.inner_text(".tiles")


def test_a_customer_opens_by_keyboard_with_chart_bills_visits_and_events(page, plan):
    page.focus("#queue button.open")
    page.keyboard.press("Enter")
    text = " ".join(page.inner_text("#customer").split())
    for shown in (
        plan.queue.loc[0, "reasons"],
        "May 25",
        "10 Sept 2024 no access",
        "broken seal Seen by the reader",
        "1 Apr 2025 – 1 May 2025 M00053 estimated 1,216",
        "Negative kWh correct an earlier bill.",
    ):
        assert shown in text
    tips = page.locator("#customer-chart title").all_text_contents()
    use = columns.series(plan.queue)[0] * DAYS_A_MONTH
    assert [tip.split(": ")[1] for tip in tips] == [f"{kwh:.0f} kWh" for kwh in use]
    assert tips[-1].startswith("May 25")
    (mark,) = page.locator("#customer-chart .visit:not([hidden]) .mark").all()
    assert mark.get_attribute("x1") == f"{100 * 15 / 23:.2f}%"
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.textContent") == plan.queue.loc[0, "customer_id"]


def read_off(chart):
    """The kWh that a reader takes from the first line, by the labels at the ends of the axis."""
    labels = chart.locator(".y-axis text").all_text_contents()
    bottom, top = (float(labels[at].replace(",", "")) for at in (0, -1))
    path = chart.locator(".line").first.get_attribute("d")
    return top - (top - bottom) * np.array(re.findall(r" (\d+)", path), float) / 1000


def test_each_customer_is_drawn_on_its_own_axis_in_the_list_and_when_opened(page, plan):
    for at, use in enumerate(columns.series(plan.queue)[:3] * DAYS_A_MONTH):
        row = page.locator(ROWS).nth(at)
        row.click()
        for chart in (row.locator(".chart"), page.locator("#customer-chart")):
            assert read_off(chart) == pytest.approx(use, abs=use.max() / 200)
        page.keyboard.press("Escape")


def test_the_map_shows_the_routes_of_the_chosen_crew_alone(open_page, reports):
    page = open_page(reports["es"])
    page.select_option("#crew", "2")
    shown = page.locator("#marks .route:not([hidden])").all()
    assert [route.get_attribute("data-route") for route in shown] == ["2/1", "2/2", "2/3", "2/4"]
    dots = [each.get_attribute("d").count("M") for each in page.locator("#marks .chosen").all()]
    assert dots == [0, sum(len(route.get_attribute("d").split()) // 2 for route in shown)]


def test_a_dot_on_the_map_opens_its_customer(page, plan):
    page.select_option("#zone", ODD_ZONE)
    page.locator(".map").scroll_into_view_if_needed()
    where = """() => { const dots = document.querySelector("#marks .chosen");
        const {x, y} = dots.getPointAtLength(0).matrixTransform(dots.getScreenCTM());
        return [x, y]; }"""
    page.mouse.click(*page.evaluate(where))
    assert page.inner_text("#customer-title").split()[0] in set(plan.queue["customer_id"][24:26])


def test_a_negative_value_is_explained_only_where_it_shows(page):
    assert page.is_hidden("#negative-value")
    page.click("th[data-key=expected_value]")
    assert page.inner_text(f"{ROWS} td:nth-child(6)") == "-8"
    assert page.is_visible("#negative-value")


def test_last_months_result_is_on_the_first_screen_with_no_empty_figure(page):
    headline = page.inner_text("#last-queue")
    assert headline.startswith("The queue of April 2025: Ranked visits found fraud in 12 of 57,")
    assert "a hit rate of 21\xa0% (12\xa0% to 33\xa0%)" in headline
    assert page.locator("#last-queue").bounding_box()["y"] < 300
    assert page.inner_text("#past td[data-label='kWh recovered']") == "–"
    assert not any(text in page.inner_text("main") for text in ("0 kWh recovered", "1,702"))


def test_a_past_queue_says_how_much_is_back_and_what_is_unconfirmed(open_page, tmp_path):
    april = replace(APRIL, ordered=100, back=64, open=30, unconfirmed_frauds=2)
    contents = contents_of(plan_of(10), past_queues=[april])
    visits = pd.concat([contents.visits] * 4).assign(
        inspected_on=pd.date_range("2024-09-01", periods=4)[::-1],
        outcome=["fraud", "fraud", "unsettled", "overturned"],
        is_confirmed=pd.array([False, None, None, False], "boolean"),
    )
    contents = replace(contents, visits=visits.reset_index(drop=True))
    page = open_page(written(contents, tmp_path) / "report.html")
    assert "2025: 64 of 100 back, 30 open, 6 lapsed. Ranked" in page.inner_text("#last-queue")
    assert all(text in page.inner_text("#past") for text in ("64 of 100 back", "2 unconfirmed"))
    page.click(f"{ROWS} >> nth=0")
    shown = page.locator("#visits tbody td:nth-child(2)").all_inner_texts()
    assert shown == ["unconfirmed fraud", "fraud", "unsettled", "overturned"]


def test_users_text_stays_text(page):
    page.click("#zones a >> nth=-1")
    page.wait_for_selector("#shown >> text=1 to 2 of 2")
    assert page.input_value("#zone") == ODD_ZONE
    assert page.inner_text(ROWS).count(SCRIPT) == 3
    page.click("text=constructor")
    assert page.locator("#bills tbody tr").count() == 13
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


def test_a_customer_with_no_score_or_bills_shows_dashes(page, plan):
    page.fill("#search", plan.queue.loc[26, "customer_id"])
    assert page.inner_text(f"{ROWS} td[data-label=Probability]") == "–"
    page.click(ROWS)
    assert page.is_hidden("[data-fact=probability]")
    assert page.get_attribute("#customer-chart .line.teal", "d") == ""


def test_a_spanish_report_has_its_words_numbers_and_routes(open_page, reports):
    page = open_page(reports["es"])
    assert page.inner_text("h1") == "Lista de inspección según las facturas de mayo de 2025"
    assert page.inner_text(f"{ROWS} td[data-label='kWh esperados']") == "1\xa0800"
    page.fill("#search", "vivienda vacia")
    assert "¿vivienda vacía?" in page.inner_text(ROWS)
    page.fill("#search", "")
    page.select_option("#crew", "2")
    assert tiles(page)[0] == page.inner_text("#crews tbody tr:last-child td.number")
    page.click("#crews .day >> nth=-1")
    page.wait_for_selector("h1 >> text=Cuadrilla 2, día 4")


def test_a_first_queue_with_no_probabilities_or_places_has_a_report(open_page, tmp_path):
    plan = plan_of(5)
    unknown = ["probability", "expected_kwh", "expected_value", "latitude", "longitude"]
    plan.queue[unknown] = np.nan
    plan.queue[["zone", "name", "address", "meter_id", "tariff"]] = None
    contents = contents_of(plan, field=TWO_CREWS, is_calibrated=False, campaign="<b>feeder 7")
    page = open_page(written(contents, tmp_path) / "report.html")
    assert page.inner_text("h1") == "Campaign <b>feeder 7, from the bills of May 2025"
    assert tiles(page) == ["5"]
    page.click(ROWS)
    assert not {"null", "NaN", "nan", "undefined", "None"} & set(page.inner_text("body").split())


def test_a_score_in_spanish_cannot_be_read_as_thousands(open_page, tmp_path):
    plan = plan_of(5)
    plan.queue["score"] = 1.234
    page = open_page(
        written(contents_of(plan, "es", is_calibrated=False), tmp_path) / "report.html"
    )
    assert "1,2340" in page.inner_text(ROWS)


def test_five_thousand_entries_keep_the_page_small(open_page, tmp_path):
    plan = plan_of(5000)
    page = open_page(written(contents_of(plan), tmp_path) / "report.html")
    assert page.evaluate("document.querySelectorAll('*').length") < 1500
    page.fill("#search", plan.queue["customer_id"].iloc[-1])
    assert page.locator(f"{ROWS} td:first-child").all_inner_texts() == ["5,000"]
