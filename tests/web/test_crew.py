"""What a phone is told, and what becomes of the reports that it sends."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from io import BytesIO
from uuid import uuid4

import pandas as pd
import pytest
from PIL import Image

from metersift.fieldwork import visits
from metersift.fieldwork.records import Report, Subject
from metersift.ledger import frames
from metersift.pipelines.backup import back_up, restore
from metersift.pipelines.erase.pipeline import erase
from metersift.pipelines.field.orders import order_visit
from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.job import writing
from metersift.pipelines.results.pipeline import gather_results
from metersift.pipelines.train.examples import labelled_visits
from metersift.store.dataset import ALL_BUCKETS
from tests import helpers

DAY = date(2025, 6, 4)
JSON = {"Accept": "application/json"}


def picture(size=(3000, 2000), kind="JPEG", **saved):
    Image.new("RGB", size, "teal").save(file := BytesIO(), kind, **saved)
    return file.getvalue()


def form(name, outcome="fraud", **others):
    report = {"id": uuid4().hex, "version": 1, "kind": "customer", "name": name}
    return report | {"inspected_on": str(DAY), "outcome": outcome, **others}


def send(client, report, user="crew1", **photos):
    files = {name: (BytesIO(content), "photo") for name, content in photos.items()}
    data = {"report": json.dumps(report), "user": user, **files}
    return client.post("/crew/reports", data=data, headers=JSON)


def stops_of(client, day=None):
    days = client.get("/crew/work").json["days"]
    return [stop for each in days if day in (None, each["name"]) for stop in each["stops"]]


def planned(job):
    return frames.orders(job.ledger).query("selected_as != 'reserve' and state != 'cancelled'")


@pytest.fixture
def phone(client_of):
    return client_of("crew1")


@pytest.fixture
def customer(phone):
    return stops_of(phone)[0]["subject"]


def test_a_crew_gets_its_own_stops_and_nothing_of_why(client_of, phone, reader):
    unlisted = sorted(
        set(reader.dataset.customers(ALL_BUCKETS)["customer_id"])
        - set(frames.orders(reader.ledger)["customer_id"])
    )[0]
    order_visit(reader, Subject.of(unlisted), "a neighbour's tip", "Crew 1", 2)
    work = phone.get("/crew/work")
    assert [each["name"] for each in work.json["days"]] == ["Day 1", "Day 2", "Day 3", "Reserve"]
    own = planned(reader).query("crew in ['1', 'Crew 1']").sort_values(["day", "stop"])
    told = [stop for day in work.json["days"][:3] for stop in day["stops"]]
    assert [each["subject"] for each in told] == list(own["customer_id"])
    others = {each["subject"] for each in stops_of(client_of("crew2"))}
    assert others.isdisjoint(each["subject"] for each in stops_of(phone))

    assert stops_of(phone, "Day 2")[-1]["subject"] == unlisted
    for stop in told:
        assert stop.keys() == {
            *("subject_kind", "subject", "stop", "state", "name", "address", "zone"),
            *("meter_id", "tariff", "facts", "links"),
        }
        assert all(stop.values())
        assert stop["facts"].startswith("Latest real bill")
    assert "tip" not in work.text


def test_a_report_reaches_training_results_and_cases_once_however_often_it_is_sent(
    phone, customer, reader
):
    report = form(customer, finding="bypass", meter_read=120.5, seals="A1 A2")
    # As during a monthly run.
    with writing(reader.workspace.root), ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: send(phone, report).json, range(4)))
    assert answers == [{"id": report["id"], "version": 1}] * 4
    history = reader.ledger.history(Subject.of(customer))
    assert [r.seals for r in history.all(Report) if r.version] == ["A1 A2"]
    assert set(frames.events(reader.ledger).tail(4)["by"]) == {"crew1"}
    made = visits_made(reader, DAY).set_index("customer_id").loc[customer]
    assert list(made[["outcome", "crew", "is_answer", "case_state"]]) == [
        "fraud",
        "1",
        True,
        "draft",
    ]

    months = gather_results(reader, None, None).tallies.query("by == 'month'")
    assert list(months.iloc[-1][["group", "visits", "frauds"]]) == ["2025-06", 1, 1]

    def label():
        with writing(reader.workspace.root) as job:
            rows = labelled_visits(job.dataset, None, job.settings)
        return list(rows.loc[rows["inspected_on"] == pd.Timestamp(DAY), "outcome"])

    assert label() == ["fraud"]
    send(phone, report | {"version": 2, "outcome": "clean"})
    assert label() == ["clean"]
    send(phone, report | {"version": 3, "outcome": None})
    assert label() == []
    assert planned(reader).set_index("customer_id").loc[customer, "state"] == "open"


def test_what_is_refused_says_why_and_stores_nothing(client_of, phone, customer, reader):
    name, before = uuid4().hex, len(frames.events(reader.ledger))
    with_photo = form(customer, photos=[name])
    refused = {
        "There is no 'nobody'": send(phone, form("nobody")),
        "phone's clock": send(phone, form(customer, inspected_on="1970-01-01")),
        "cannot be right": send(
            phone, form(customer, inspected_on=str(date.today() + timedelta(3)))
        ),
        "read: meter_read": send(phone, form(customer, meter_read=-1)),
        "read: photos": send(phone, form(customer, photos=["../x"])),
        "did not arrive": send(phone, with_photo),
        "JPEG or PNG": send(phone, with_photo, **{name: b"<svg/>"}),
        "5 MB": send(phone, with_photo, **{name: picture((9, 9)) + bytes(5_000_000)}),
        "25 megapixels": send(phone, with_photo, **{name: picture((6000, 5000))}),
    }
    for words, answer in refused.items():
        assert (answer.status_code, words in answer.json["error"]) == (422, True), words
    assert send(phone, form(customer), user="crew2").status_code == 409
    assert len(frames.events(reader.ledger)) == before

    send(phone, report := form(customer))
    assert (
        "Another crew" in send(client_of("crew2"), report | {"version": 2}, "crew2").json["error"]
    )


def test_a_visit_by_its_meter_s_number_is_of_the_customer_who_has_that_meter_now(phone, reader):
    moved_out, moved_in, next_door = (each["subject"] for each in stops_of(phone)[:3])
    bills = pd.DataFrame(
        [
            (moved_out, "007-AB", "2024-12-01", "2024-12-31", 90),
            (moved_in, "007-AB", "2025-04-01", "2025-04-30", 80),
            (next_door, "8-AB", "2025-04-01", "2025-04-30", 70),
        ],
        columns=["customer_id", "meter_id", "period_start", "period_end", "kwh"],
    )
    with writing(reader.workspace.root) as job:
        helpers.ingest(job, {"readings": bills})

    def visited_after(report):
        assert send(phone, report).status_code == 200
        return list(visits_made(reader, DAY)["customer_id"])

    for shared_or_unknown in ("M1", "7", "0"):
        assert "exactly one" in send(phone, form(shared_or_unknown, kind="meter")).json["error"]
    report = form("7 ab", kind="meter")
    assert visited_after(report) == visited_after(report) == [moved_in]
    assert visited_after(report | {"version": 2, "name": "8AB"}) == [next_door]
    assert visited_after(report | {"version": 3, "name": "a slip", "outcome": None}) == []


def test_a_photo_is_saved_again_backed_up_and_erased(client_of, phone, customer, reader, tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "a maker"})
    sent = picture(exif=exif, comment="a secret") + b"a tail"
    report = form(customer, photos=[name := uuid4().hex])
    assert send(phone, report, **{name: sent}).status_code == 200
    assert send(phone, report | {"version": 2, "note": "keeps its photo"}).status_code == 200
    history = reader.ledger.history(Subject.of(customer))
    ((report_id, _),) = visits.photos_of(history, history.visits[-1])
    address, office = f"/crew/photos/{report_id}/{name}", client_of("olga")
    stored = office.get(address, buffered=True).data
    assert Image.open(BytesIO(stored)).size == (1067, 1600)
    assert not any(each in stored for each in (b"a maker", b"a secret", b"a tail"))
    assert phone.get(address, buffered=True).data == stored
    assert client_of("crew2").get(address).status_code == 404

    back_up(reader.workspace.root, tmp_path / "backup")
    restore(tmp_path / "backup", tmp_path / "restored")
    assert [each.read_bytes() for each in tmp_path.glob("restored/photos/*/*")] == [stored]

    with writing(reader.workspace.root) as job:
        assert erase(job, customer, "request 7")[0].removed["photos"] == 1
    assert not list((reader.workspace / "photos").iterdir())
    assert customer not in phone.get("/crew/work").text
    assert "was erased" in send(phone, report | {"version": 3}).json["error"]
