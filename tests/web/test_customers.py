import re

import pandas as pd
import pytest

from metersift.pipelines.erase.pipeline import erase
from metersift.pipelines.ingest.withdrawal import withdraw_delivery
from metersift.pipelines.job import reading, writing
from metersift.pipelines.office import directory
from metersift.pipelines.office.directory import search
from metersift.store.workspace import Workspace
from tests import helpers
from tests.web.conftest import add_users

CUSTOMERS = [
    ("0012", "José Peña", "12 Calle Sol", "ES91-SECRET"),
    ("0120", "Ana <b>María</b> Silva", "120 Calle Sol", None),
    ("A/7", "Ana Silva", "Sol 7, Calle 12", None),
]
METERS = {"0012": "AB-00345", "0120": "AB-3456", "A/7": None, "0999": "Z9"}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    root = Workspace.open_or_create(tmp_path_factory.mktemp("town")).root
    columns = ["customer_id", "name", "address", "bank_account"]
    ends = pd.date_range("2025-01-01", periods=4, freq="MS")
    bills = [(name, meter, end, 100.0) for name, meter in METERS.items() for end in ends]
    readings = pd.DataFrame(bills, columns=["customer_id", "meter_id", "period_end", "kwh"])
    with writing(root) as job:
        customers = pd.DataFrame(CUSTOMERS, columns=columns)
        helpers.ingest(job, {"customers": customers, "readings": readings})
        add_users(job)
    return root


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("0012", ["0012"]),
        ("12", ["0012", "A/7"]),
        ("ab345", ["0012"]),
        ("z-9", ["0999"]),
        ("PENA jos", ["0012"]),
        ("ana silva", ["A/7", "0120"]),
        ("12 Calle Sol", ["0012", "A/7"]),
        ("120 calle sol", ["0120"]),
        ("secret", []),
        (".*", []),
    ],
)
def test_a_customer_is_found_by_id_meter_name_or_address(town, query, expected):
    found, count = search(reading(town), query, 10)
    assert ([each["customer_id"] for each in found], count) == (expected, len(expected))


def test_a_directory_that_is_kept_ready_outlives_a_fault_and_spares_the_search(town, monkeypatch):
    jobs, pauses = iter([None, reading(town)]), iter([None])
    monkeypatch.setattr(directory, "sleep", lambda _: next(pauses))
    directory._directory.cache_clear()
    with pytest.raises(StopIteration):
        directory.keep_ready(lambda: next(jobs))
    monkeypatch.delattr(directory, "_entries")
    assert search(reading(town), "peña", 10)[1] == 1


class TestInTheTown:
    @pytest.fixture
    def workspace(self, town):
        return town

    def test_one_match_opens_its_page_which_shows_only_our_own_columns(self, client_of):
        office = client_of("olga")
        text = office.get("/customers/?q=peña", follow_redirects=True).text
        assert "12 Calle Sol" in text
        assert "AB-00345" in text
        assert "SECRET" not in text
        assert "Ana Silva" in office.get("/customers/?q=A/7", follow_redirects=True).text
        assert office.get("/customers/one?id=12").status_code == 404

    def test_a_name_stays_text(self, client_of):
        for address in ("/customers/?q=ana", "/customers/one?id=0120"):
            assert "&lt;b&gt;María" in client_of("olga").get(address).text


def test_the_page_has_the_queues_score_and_reasons_and_an_erasure_ends_it(client_of, workspace):
    office, first = client_of("olga"), helpers.queue_of(workspace).iloc[0]
    address, by_name = f"/customers/one?id={first.customer_id}", f"/customers/?q={first['name']}"
    text = re.sub(r"\s+", " ", office.get(address).text).replace("&#39;", "'")
    assert "In the queue, at rank 1." in text
    assert f"{100 * first.probability:.1f} %" in text
    assert " ".join(first.reasons.split()) in text
    assert first.customer_id in office.get(by_name, follow_redirects=True).text
    with writing(workspace) as job:
        erase(job, first.customer_id, "asked")
    assert office.get(address).status_code == 404
    assert first.customer_id not in office.get(by_name, follow_redirects=True).text


def test_older_bills_are_shown_on_request(client_of):
    office, address = client_of("olga"), "/customers/one?id=00000001"
    recent, every = (office.get(address + more).text for more in ("", "&all=1"))
    assert ("2023</td>" in recent, "2023</td>" in every) == (False, True)
    assert "2025</td>" in recent


def test_the_search_follows_a_new_delivery_and_its_withdrawal(client_of, workspace):
    office, address = client_of("olga"), "/customers/?q=zenobia"
    assert "No customer matches" in office.get(address).text
    with writing(workspace) as job:
        new = pd.DataFrame({"customer_id": ["00000001"], "name": ["Zenobia"]})
        (delivery,) = helpers.ingest(job, {"customers": new})
        assert office.get(address).location == "/customers/one?id=00000001"
        withdraw_delivery(job, delivery.id, "a slip")
    assert "No customer matches" in office.get(address).text
