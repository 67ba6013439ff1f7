"""Every page of the office, in Chromium."""

from itertools import cycle

from metersift.pipelines import users
from metersift.pipelines.field.cases import Move, record_move
from metersift.pipelines.office.cases import cases_listed
from tests import helpers


def test_no_page_has_a_violation_or_is_wider_than_a_phone(page_of, reader, violations):
    drafts = cases_listed(reader, "draft", False, slice(0, 50))
    draft, notified, *_ = (each for each in drafts if each["is_confirmed"] is not False)
    notice = Move("notice", amount=100)
    record_move(reader, notified["subject"], notice, visit=notified["inspected_on"])
    listed = helpers.queue_of(reader.workspace)["customer_id"][0]
    addresses = [
        *("/?", "/customers/?q=street 5", "/cases/?", "/cases/?list=notified", "/users/?"),
        *(f"/customers/one?id={name}" for name in (listed, notified["subject"])),
        *(f"/cases/one?id={c['subject']}&visit={c['inspected_on']}" for c in (draft, notified)),
        *("/queue/?", "/nowhere?", f"/welcome/{users.add_user(reader, 'new', 'office')}?"),
    ]
    page = page_of("ada", width=360)
    for address, language in zip(addresses, cycle(["es", "pt", "en"])):
        status = page.goto(f"{address}&language={language}").status
        assert status == (404 if "nowhere" in address else 200), address
        assert violations(page) == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_the_office_reaches_a_customer_and_signs_out_by_keyboard(page_of, reader, violations):
    page, first = page_of("olga"), helpers.queue_of(reader.workspace).iloc[0]
    for key in ("Tab", "Enter", "Tab"):  # Past the menu, by the link that skips it.
        page.keyboard.press(key)
    page.keyboard.type(f"{first.customer_id}\n")
    page.get_by_role("heading", name=first["name"]).wait_for()
    page.get_by_role("link", name="Home").press("Enter")
    page.get_by_role("link", name="The queue", exact=True).press("Enter")
    page.get_by_text(first.customer_id).first.wait_for()
    report = page.url
    page.go_back()
    page.get_by_role("button", name="Sign out").press("Enter")
    page.wait_for_url("**/login")
    page.goto(report)
    assert page.url.endswith(f"/login?next=/queue/{helpers.MONTH}/report.html")
    assert violations(page) == []
