import re
from datetime import date, timedelta

import pytest

from metersift.fieldwork.records import Subject
from metersift.ledger import frames
from metersift.pipelines.field.visits import record_visit
from metersift.pipelines.office.cases import case_counts, cases_listed
from metersift.store.workspace import Workspace


@pytest.fixture
def office(client_of, monkeypatch):
    monkeypatch.delattr(Workspace, "locked")
    return client_of("olga")


@pytest.fixture
def address(reader):
    drafts = cases_listed(reader, "draft", False, slice(0, 50))
    case = next(each for each in drafts if each["is_confirmed"] is not False)
    return f"/cases/one?id={case['subject']}&visit={case['inspected_on']}"


def seen(client, address):
    return re.search(r'name="seen" value="(\w+)"', client.get(address).text)[1]


def move(client, address, kind, **form):
    form = {"seen": seen(client, address), "move": kind} | form
    return client.post(address, data=form, follow_redirects=True).text


def test_a_case_is_worked_from_notice_to_payment_in_the_users_name(office, address, reader):
    before, long_ago = len(frames.events(reader.ledger)), date.today() - timedelta(90)
    assert office.get(address.replace("/one", "/notice")).status_code == 404
    office.get("/?language=pt")
    assert "Registrado." in move(office, address, "notice", on=long_ago, amount=300)
    office.get("/?language=en")
    assert 'lang="en"' in office.get(address.replace("/one", "/notice")).text
    (late,) = cases_listed(reader, "overdue", True, slice(0, 50))
    assert (late["days"], late["left"], late["overdue"]) == (90, 300, 300)
    assert "1 case is behind" in office.get("/").text

    assert "under appeal" in move(office, address, "appeal")
    assert "Nothing was recorded." in move(office, address, "decision", amount=301)
    move(office, address, "decision", amount=200)
    clicked_twice = {"seen": seen(office, address), "move": "payment", "amount": 50}
    answers = [office.post(address, data=clicked_twice, follow_redirects=True) for _ in "12"]
    assert ["has changed since" in each.text for each in answers] == [False, True]
    assert "The case is settled." in move(office, address, "payment", amount=150)
    assert list(frames.payments(reader.ledger)["amount"]) == [50, 150]
    assert case_counts(reader)["settled"] == 1
    assert set(frames.events(reader.ledger)["by"][before:]) == {"olga"}


def test_a_notice_claims_by_the_method_that_the_page_chose(office, address, reader):
    options = re.findall(r'<option value="(\w+)">.*?: ([\d,.]+)<', office.get(address).text)
    method, amount = next(each for each in reversed(options) if each[1] != "0.00")
    move(office, f"{address}&method={method}", "notice")
    assert frames.cases(reader.ledger)["notified_amount"].max() == float(amount.replace(",", ""))
    assert amount in office.get(address.replace("/one", "/file")).text
    workbook = office.get(address.replace("/one", "/workbook"))
    assert workbook.data.startswith(b"PK")
    assert workbook.headers["Cache-Control"] == "no-store"


def test_an_unconfirmed_finding_is_confirmed_before_its_notice(office, address, reader):
    subject, day = re.search(r"id=(\d+)&visit=(.*)", address).groups()
    record_visit(reader, Subject.of(subject), date.fromisoformat(day), is_confirmed=False)
    assert 'value="notice"' not in office.get(address).text
    assert 'value="notice"' in move(office, address, "confirm")
    assert frames.events(reader.ledger)["by"].iloc[-1] == "olga"


def test_a_finding_that_was_billed_elsewhere_waits_for_no_notice(office, address, reader):
    subject, day = re.search(r"id=(\d+)&visit=(.*)", address).groups()
    before = case_counts(reader)
    record_visit(reader, Subject.of(subject), date.fromisoformat(day), billed_amount=80)
    after = case_counts(reader)
    assert (before - after, after - before) == ({"draft": 1}, {"billed": 1})
    assert subject in office.get("/cases/?list=billed").text
    assert "Do not bill it twice" in office.get(address).text


def test_a_malformed_move_changes_nothing(office, address, reader):
    before, form = len(frames.events(reader.ledger)), {"seen": seen(office, address)}
    for wrong in ({"move": "appeal"}, {"move": "drop", "on": "soon"}, {"move": "x"}):
        assert office.post(address, data=form | wrong).status_code == 400
    for amount in ("nan", "-1", "inf"):
        office.post(address, data=form | {"move": "notice", "amount": amount})
    assert len(frames.events(reader.ledger)) == before


def test_the_pages_of_a_list_have_every_case_once_by_age(office, reader):
    count, days = case_counts(reader)["billed"], []
    assert count > 50
    for after in range(0, count, 50):
        text = office.get(f"/cases/?list=billed&first=oldest&after={after}").text
        days += re.findall(r"/cases/one\?id=(\d+)&amp;visit=([\d-]+)", text)
    assert len(set(days)) == len(days) == count
    assert days == sorted(days, key=lambda each: each[1])


def test_a_notice_is_refused_once_the_sum_on_its_page_is_out_of_date(office, address, reader):
    form, settings = {"seen": seen(office, address)}, reader.workspace / "metersift.yaml"
    settings.write_text(settings.read_text().replace("ARS", "ARS, method: mean_before"))
    answer = office.post(address, data=form | {"move": "notice"}, follow_redirects=True)
    assert "has changed since" in answer.text
    assert case_counts(reader)["notified"] == 0


def test_a_refusal_is_in_the_readers_language(office, address):
    for start in ("0001-01-01", date.today()):
        answer = office.get(f"{address}&start={start}&language=es")
        assert (answer.status_code, "antes de la visita" in answer.text) == (422, True)
    assert "Revise la fecha y el importe." in move(office, address, "payment", amount=-1)
