import numpy as np
import pandas as pd
import pytest

from tests.reports.queues import TWO_CREWS, contents_of, plan_of, written

NAME = "<img src=x onerror=alert(1)>"
BILL = "Última fatura real: -40 kWh nos 31 dias até 1 de jun. de 2025."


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
            text = card.inner_text()
            link, apple = (each.get_attribute("href") for each in card.locator("a").all())
            assert apple == "https://maps.apple.com/?daddr=" + link.partition("?q=")[2]
            shown = (stop.customer_id, stop.address, stop.meter_id, stop.tariff, BILL, NAME)
            assert all(each in text for each in shown)
            assert (stop.reasons, "Use fell" in text) == (BILL, False)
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
