"""The crew's page in Chromium, at a phone's width."""

import re
import shutil
import socket
import threading
from contextlib import contextmanager
from datetime import datetime

import pytest
from playwright.sync_api import expect

from metersift.fieldwork.records import Subject
from metersift.ledger import frames
from metersift.pipelines.field.orders import order_visit
from metersift.web.app import server_of
from tests.web.conftest import PASSWORD
from tests.web.test_crew import form, picture, send, stops_of

APPLE = re.compile(r"https://maps.apple.com/\?daddr=-31")
NOON = datetime(2025, 6, 4, 12)
IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) AppleWebKit/605.1.15"


@contextmanager
def serving(app, port):
    """Outside this block nothing listens on the port, whatever the browser believes."""
    server = server_of(app, socket.create_server(("127.0.0.1", port)))
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))
        thread.join()


def press(where, name):
    where.get_by_role("button", name=name, exact=True).first.click()


def says(page, words):
    expect(page.locator("#state")).to_contain_text(words, timeout=30_000)


def sign_in(page, name):
    page.fill("[name=username]", name)
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")


def stop(page, number):
    return page.locator("#stops li").nth(number - 1)


def record(page, number, outcome):
    press(stop(page, number), "Record the visit")
    page.get_by_label(outcome, exact=True).check()
    press(page, "Save")
    expect(stop(page, number)).to_contain_text(outcome)


def from_phones(job):
    return frames.reports(job.ledger).dropna(subset="version")


@pytest.fixture
def open_browser(browser, tmp_path):
    """Starts a browser on one profile, as a phone has. Gives its page, and closes the last one."""
    contexts, faults = [], []

    def start(port, **options):
        for each in contexts:
            each.close()
        contexts[:] = [
            browser.browser_type.launch_persistent_context(
                tmp_path / "profile",
                executable_path=shutil.which("chromium"),
                base_url=f"http://127.0.0.1:{port}",
                viewport={"width": 360, "height": 640},
                **options,
            )
        ]
        page = contexts[0].pages[0]
        page.clock.set_system_time(NOON)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto("/crew/")
        return page

    yield start
    contexts[0].close()
    assert not faults


def test_a_day_with_no_signal_survives_a_closed_browser_and_an_ended_login(
    app, open_browser, reader, violations
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with serving(app, port):
        page = open_browser(port)
        sign_in(page, "crew1")
        expect(stop(page, 1)).to_contain_text("Latest real bill", timeout=30_000)
        page.evaluate("navigator.serviceWorker.ready")
    page.context.set_offline(True)
    page.reload()
    says(page, "No connection")
    assert stop(page, 1).get_by_text("Navigate").get_attribute("href").startswith("geo:-31.")

    press(stop(page, 1), "Record the visit")
    for label in ("Fraud", "Meter bypassed"):
        page.get_by_label(label, exact=True).check()
    page.get_by_label("Meter read").fill("1204,5")
    photo = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": picture()}
    page.set_input_files("[name=camera]", photo)
    expect(page.get_by_alt_text("Photo 1")).to_be_visible()
    page.reload()  # As when the camera takes the browser's memory.
    expect(page.get_by_label("Meter read")).to_have_value("1204,5")
    assert violations(page) == []
    press(page, "Save")
    record(page, 2, "No access")
    press(stop(page, 2), "Correct")
    page.get_by_label("Nothing found").check()
    press(page, "Save")
    expect(stop(page, 2)).to_contain_text("Nothing found")
    page.select_option("#day", "Reserve")
    record(page, 1, "Meter fault")
    says(page, "Not sent yet: 3")
    assert violations(page) == []

    page = open_browser(port, offline=True)
    says(page, "Not sent yet: 3")
    page.context.clear_cookies()
    with serving(app, port):
        page.context.set_offline(False)
        page.reload()
        says(page, "Your login has ended")
        record(page, 3, "Nothing found")

        # A colleague borrows the phone.
        page.click("#sign-in")
        sign_in(page, "crew2")
        expect(page.locator("h1")).to_have_text("Crew 2", timeout=30_000)
        expect(page.locator("#others")).to_contain_text("crew1")
        press(page, "Sign out")
        page.wait_for_url("**/login")
        assert from_phones(reader).empty

        sign_in(page, "crew1")
        expect(page.locator("h1")).to_have_text("Crew 1", timeout=30_000)
        says(page, "All is sent")
        sent = from_phones(reader).sort_values("outcome")
        assert list(sent["outcome"]) == ["clean", "clean", "fault", "fraud"]
        assert list(sent.iloc[-1][["finding", "meter_read", "crew"]]) == ["bypass", 1204.5, "1"]
        assert len(list((reader.workspace / "photos").rglob("*.jpg"))) == 1
        assert frames.orders(reader.ledger)["state"].value_counts()["done"] == 4

        press(page, "Sign out")
        page.wait_for_url("**/login")
        (stores,) = page.context.storage_state(indexed_db=True)["origins"][0]["indexedDB"]
        assert [each["records"] for each in stores["stores"]] == [[], []]
        assert page.evaluate("caches.keys()") == []


def test_a_report_stays_on_the_phone_until_the_server_has_it(page_of, reader, violations):
    page = page_of("crew1", width=360, user_agent=IPHONE, service_workers="block")
    page.clock.set_system_time(NOON)
    alerts = []
    page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.accept()))
    expect(stop(page, 1).locator("a")).to_have_attribute("href", APPLE, timeout=30_000)

    # The server stores it, but what comes back is a carrier's own page.
    page.route("**/reports", lambda route: (route.fetch(), route.fulfill(body="Top up")), times=1)
    record(page, 1, "Fraud")
    page.wait_for_function("() => !document.getElementById('line').textContent")
    says(page, "Not sent yet: 1")
    press(page, "Send now")
    says(page, "All is sent")
    assert len(from_phones(reader)) == 1
    press(stop(page, 1), "Correct")
    press(page, "Take this report back")
    expect(stop(page, 1)).to_contain_text("Record the visit")

    press(page, "A visit that is not on the list")
    page.get_by_label("Its number").fill("behind the market")
    page.get_by_label("Fraud", exact=True).press("Space")
    page.get_by_label("Seal numbers").press("Enter")
    says(page, "Refused: 1")
    page.reload()
    expect(page.locator("#refused")).to_contain_text("Meter 'behind the market' is not")
    assert violations(page) == []
    with page.expect_event("dialog"):
        press(page, "Sign out")
    assert "Send them before" in alerts[-1]
    press(page.locator("#refused"), "Correct")
    page.select_option("[name=kind]", "place")
    press(page, "Save")
    says(page, "All is sent")
    assert list(from_phones(reader).query("not is_withdrawn")["place"]) == ["behind the market"]


def test_a_new_order_does_not_pass_for_visited_by_an_earlier_report(client_of, page_of, reader):
    phone = client_of("crew1")
    again = stops_of(phone, "Reserve")[0]["subject"]
    send(phone, form(again, "clean"))
    order_visit(reader, Subject.of(again), "a tip", "1", 3)
    page = page_of("crew1", width=360, service_workers="block")
    expect(page.locator("#day")).to_have_value("Day 1", timeout=30_000)
    page.select_option("#day", "Day 3")
    expect(stop(page, 11).get_by_role("button")).to_have_text(["Record the visit"])

    # The language was in the login's cookie.
    page.goto("/crew/?language=es")
    # The page's own first exchange with the server must be over, or it would meet the ended login.
    expect(page.locator("#send")).to_be_visible()
    expect(page.locator("#line")).to_be_empty(timeout=30_000)
    page.context.clear_cookies()
    page.click("#send")
    page.click("#sign-in")
    sign_in(page, "crew1")
    expect(page.locator("#day")).to_have_value("Día 1", timeout=30_000)
