import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from metersift.reports.drawing import Line, MapFrame, line_chart, spread_out
from tests.reports.queues import TWO_CREWS, contents_of, plan_of, written

NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    plan = plan_of(24)
    plan.queue["name"] = NAME
    plan.queue.loc[0, ["address", "latitude", "flags"]] = "Peña & Hijos #4", np.nan, "stuck_meter"
    return written(contents_of(plan, "pt", TWO_CREWS), tmp_path_factory.mktemp("days"))


def test_a_day_shows_its_stops_in_order_on_a_phone(open_page, folder):
    routes = pd.read_csv(folder / "routes.csv", dtype={"customer_id": str})
    for crew, stops in routes.groupby("crew"):
        page = open_page(folder / "crews" / f"crew-{crew}-day-1.html", width=390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert "12 paradas" in page.inner_text(".overview")
        placed = stops.dropna(subset="latitude")
        assert page.locator(".marker text").all_text_contents() == [*map(str, placed["stop"])]
        for card, stop in zip(page.locator(".stop").all(), stops.itertuples(), strict=True):
            text, link = card.inner_text(), card.locator("a").get_attribute("href")
            shown = (stop.customer_id, stop.address, stop.meter_id, stop.tariff, stop.reasons, NAME)
            assert all(each in text for each in shown)
            if np.isnan(stop.latitude):
                assert link == "geo:0,0?q=Pe%C3%B1a%20%26%20Hijos%20%234%20South"
                assert "medidor parado?" in text
            else:
                assert link.startswith(f"geo:{stop.latitude:.6f},{stop.longitude:.6f}?")


def test_all_days_print_a_sheet_each_with_boxes_to_tick(open_page, folder, printed):
    sheets = printed(open_page(folder / "crews" / "all-days.html"))
    assert len(sheets) == 2
    for crew, sheet in enumerate(sheets, 1):
        assert f"Equipe {crew}, dia 1" in sheet
        assert sheet.count("sem acesso") == 12


def test_stops_in_one_building_get_markers_that_can_all_be_read():
    in_a_corner = np.array([26.0] * 12 + [200])
    x, y = spread_out(in_a_corner, in_a_corner, 25, MapFrame.around([0], [0]))
    assert min(*x, *y) >= 12
    assert pdist(np.column_stack([x, y])).min() > 22
    assert (x[-1], y[-1]) == pytest.approx((200, 200), abs=0.2)


def test_a_map_has_north_up_and_a_true_scale():
    frame = MapFrame.around([60, 60.09], [10, 10.18])
    x, y = frame.place([60, 60.09], [10, 10.18])
    assert x[1] - x[0] == pytest.approx(y[0] - y[1], rel=0.01)
    assert frame.scale_length == pytest.approx((y[0] - y[1]) / 10 * 2, rel=0.01)


def test_a_chart_takes_in_zero_and_leaves_a_gap_for_a_missing_value():
    chart = line_chart(list("abcde"), [Line("use", [-50, 150, np.nan, 50, 100])], "{:g}".format)
    assert [tick.label for tick in chart.y_ticks] == ["-100", "0", "100", "200"]
    assert chart.paths[0][1] == "M0 83.33h0L25 16.67M75 50h0L100 33.33"
