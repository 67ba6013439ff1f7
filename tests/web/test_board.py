"""The dispatcher's board: what it counts, and what its moves do to phones, paper and the ledger."""

from io import BytesIO

import openpyxl
import pytest

from metersift.fieldwork.campaigns import Campaign
from metersift.ledger import frames
from metersift.pipelines.field import board
from metersift.pipelines.job import writing
from metersift.pipelines.queue import publishing
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from tests import helpers
from tests.web.test_crew import DAY, form, planned, send, stops_of


@pytest.fixture
def office(client_of):
    return client_of("olga")


def route(job, crew, day):
    return planned(job).query("crew == @crew and day == @day").sort_values("stop")


def act(office, action, orders, **fields):
    data = {"action": action, "order": list(orders["order_id"]), **fields}
    return office.post("/board/stops?crew=1", data=data, follow_redirects=True).text


def test_progress_counts_the_date_s_visits_and_the_day_that_each_crew_is_on(
    database_url, client_of, reader
):
    phone = client_of("crew1")
    first, second, third = route(reader, "1", 2)["customer_id"][:3]
    send(phone, form(first, "clean", inspected_on="2025-06-03"))
    send(phone, form(second, "fraud"))
    send(phone, form(third, "no_access"))
    send(phone, form(stops_of(phone, "Reserve")[0]["subject"], "fault"))
    shown = board.board_of(reader, board.rounds(reader)[0], DAY)
    figures = [(c.crew, c.day, c.visited[c.day], c.made.total(), c.findings) for c in shown.crews]
    assert figures == [("1", 2, 3, 3, 2), ("2", 1, 0, 0, 0)]
    assert shown.stops.groupby(["crew", "day"]).size().to_dict() == {("1", 2): 10, ("2", 1): 10}


def test_a_moved_stop_goes_to_its_new_crew_s_phone_page_and_sheet(client_of, office, reader):
    moved, cancelled = route(reader, "1", 1)[:1], route(reader, "1", 1)[1:2]
    customer, gone = moved["customer_id"].item(), cancelled["customer_id"].item()
    assert "from 1 to 2" in act(office, "move", moved, crew=3, day=1)
    assert "Give a reason" in act(office, "cancel", cancelled, reason=" ")
    assert "1 stop was moved" in act(office, "move", moved, crew=2, day=3)
    assert "1 stop was cancelled" in act(office, "cancel", cancelled, reason="Demolished")
    assert "Left as they were: 1" in act(office, "move", cancelled, crew=2, day=3)
    assert list(frames.events(reader.ledger).tail(2)["by"]) == ["olga", "olga"]

    one = client_of("crew1")
    assert {customer, gone}.isdisjoint(each["subject"] for each in stops_of(one))
    last = stops_of(client_of("crew2"), "Day 3")[-1]
    assert (last["subject"], last["stop"]) == (customer, 11)
    assert customer in office.get("/board/print?crew=2&day=3").text
    assert customer not in office.get("/board/print?crew=1").text
    assert gone not in office.get("/board/print").text
    book = openpyxl.load_workbook(BytesIO(office.get("/board/workbook").data))
    assert book.sheetnames == ["Crew 1", "Crew 2", "Reserve"]
    assert customer in list(book["Crew 2"].values)[-1]

    with writing(reader.workspace.root) as job:
        publish_queue(job, helpers.MONTH)
    assert customer in list(route(reader, "2", 3)["customer_id"])
    # The first crew had no signal, and made both visits.
    for each in (customer, gone):
        assert send(one, form(each)).status_code == 200
    states = frames.orders(reader.ledger).set_index("order_id")["state"]
    assert list(states[[*moved["order_id"], *cancelled["order_id"]]]) == ["done", "done"]


@pytest.mark.parametrize("when", ["before a reproduction", "while the queue is scored"])
def test_the_dispatcher_s_changes_outlast_a_new_revision(office, reader, monkeypatch, when):
    first = route(reader, "1", 1)
    moved, put_last, cancelled = first[:1], first[1:2], first[2:3]
    publish = publishing.publish

    def dispatch_and_publish(*arguments):
        act(office, "move", moved, crew=2, day=3)
        act(office, "move", put_last, crew=1, day=1)
        act(office, "cancel", cancelled, reason="Demolished")
        publish(*arguments)

    monkeypatch.setattr(publishing, "publish", dispatch_and_publish)
    with writing(reader.workspace.root) as job:
        (reproduce_queue if when == "before a reproduction" else publish_queue)(job, helpers.MONTH)
        monkeypatch.undo()
        assert route(reader, "2", 3)["order_id"].iloc[-1] == moved["order_id"].item()
        assert route(reader, "1", 1)["order_id"].iloc[-1] == put_last["order_id"].item()
        assert cancelled["customer_id"].item() not in planned(reader)["customer_id"].array
        if when == "while the queue is scored":
            job.settings = job.settings.changed({"field": {"crews": 1}})
            publish_queue(job, helpers.MONTH)
            assert set(planned(reader)["crew"]) == {"1"}


def test_a_crew_that_is_out_has_its_open_stops_shared_out(client_of, office, reader):
    send(client_of("crew1"), form(route(reader, "1", 1)["customer_id"].iloc[0]))
    send(client_of("crew2"), form(route(reader, "2", 1)["customer_id"].iloc[0]), "crew2")
    for day in (1, 2):
        act(office, "cancel", route(reader, "2", day)[-3:], reason="to make room")
    before = planned(reader).set_index("order_id")
    assert "29 stops were moved" in act(office, "replan", planned(reader).query("crew == '1'"))
    after = planned(reader).set_index("order_id")
    assert list(after.query("crew == '1'")["state"]) == ["done"]
    kept = before.query("crew == '2'").index
    assert after.loc[kept, "day"].equals(before.loc[kept, "day"])
    days = after.query("crew == '2'").groupby("day")["stop"]
    assert list(days.size()[:3]) == [7, 10, 10]
    assert (len(days), days.size().max()) == (6, 10)
    assert all(sorted(stops) == list(range(1, len(stops) + 1)) for _, stops in days)


def test_a_campaign_has_days_of_its_own_until_its_last_stop_is_closed(client_of, office, reader):
    with writing(reader.workspace.root) as job:
        publish_queue(job, helpers.MONTH, campaign=Campaign.of("north", ["zone=North"], 4))
    phone, theirs = client_of("crew1"), planned(reader).query("campaign == 'north'")
    told = stops_of(phone, "Campaign north (May 2025): Day 1")
    assert {each["subject"] for each in told} == set(theirs["customer_id"])
    assert len(stops_of(phone, "Day 1")) == 10
    assert "0 of 4" in office.get("/board/?month=2025-05&campaign=north").text
    act(office, "cancel", theirs, reason="called off")
    assert "Campaign" not in office.get("/board/").text + phone.get("/crew/work").text


def test_a_tip_is_ordered_once_and_reaches_its_crew(client_of, office, reader):
    def order(kind, name, **others):
        data = {"kind": kind, "name": name, "note": "an informer", **others}
        return office.post("/board/order", data=data, follow_redirects=True).text

    assert "There is no" in order("customer", "nobody")
    assert "already ordered" in order("customer", planned(reader)["customer_id"].iloc[0])
    assert "behind the market" in order("place", "Behind the market")
    assert "1 open stop has no crew" in office.get("/board/").text
    act(office, "move", planned(reader).dropna(subset="place"), crew=1, day=1)
    phone = client_of("crew1")
    assert stops_of(phone, "Day 1")[-1]["address"] == "behind the market"
    printed = office.get("/board/print?crew=1&day=1").text
    assert "<script" not in printed
    assert ("behind the market" in printed, "informer" in printed) == (True, False)
    send(phone, form("behind the market", kind="place"))
    assert planned(reader).dropna(subset="place")["state"].item() == "done"


def test_the_dispatcher_works_by_keyboard_on_pages_that_axe_passes(
    client_of, page_of, violations, reader
):
    customer = route(reader, "1", 1)["customer_id"].iloc[0]
    send(client_of("crew1"), form(customer, "fraud", finding="bypass", note="<b>wires</b>"))
    send(client_of("crew2"), form(customer, "clean"), "crew2")
    page = page_of("olga", width=390)
    for address in (
        "/?language=pt",
        "/order?language=es",
        "/stops?crew=1&language=en",
        "/conflicts",
    ):
        page.goto(f"/board{address}")
        assert violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert all(each in page.inner_text(".reports") for each in ("Meter bypassed", "<b>wires</b>"))
    page.select_option("[name=outcome]", "fraud")
    with page.expect_navigation():
        page.get_by_role("button", name="Settle").press("Enter")
    assert (
        frames.cases(reader.ledger).query("customer_id == @customer")["state"].iloc[-1] == "draft"
    )
    assert "Nothing is waiting" in page.inner_text("main")

    page.goto("/board/stops?crew=1")
    page.get_by_label("Tick this day's open stops").first.press("Space")
    assert page.inner_text("#ticked") == "9"
    page.fill("[name=crew]", "2")
    page.fill("[name=day]", "4")
    with page.expect_navigation():
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    assert len(route(reader, "2", 4)) == 9
