import re
from datetime import date
from types import SimpleNamespace

from metersift.pipelines import users
from metersift.pipelines.demo_month import begin_the_month
from metersift.pipelines.office.overview import overview_of
from metersift.store.queues import manifest_in, queue_folder
from tests import helpers


def test_the_demo_leaves_a_month_in_progress_and_logins_that_work(
    reader, client_of, tables, monkeypatch
):
    in_the_month = SimpleNamespace(today=lambda: date(2025, 6, 10))
    monkeypatch.setattr("metersift.pipelines.demo_month.date", in_the_month)
    for user in users.all_users(reader):
        users.remove_user(reader, user.name)
    tables["truth"].assign(is_stealing=True).to_parquet(reader.workspace / "truth.parquet")
    queue = manifest_in(queue_folder(reader.workspace, helpers.MONTH))
    logins = begin_the_month(reader, queue)
    assert begin_the_month(reader, queue) == logins

    now = overview_of(reader)
    assert (now.unsettled_visits, now.cases["appealed"], now.cases["notified"]) == (1, 1, 1)
    assert now.orders["open"] > 0
    assert now.orders["done"] > 0
    password, office = logins.split()[-1], client_of()
    assert client_of().sign_in("crew2", password).status_code == 302
    office.sign_in("office", password)
    ((disputed, _),) = reader.ledger.visits_with("unsettled")
    assert "/board/conflicts" in office.get(f"/customers/one?id={disputed.name}").text
    newest = re.search(r"/cases/one\?id=(\d+)", office.get("/cases/").text)[1]
    page = office.get(f"/customers/one?id={newest}").text
    assert "Meter bypassed" in page
    assert office.get(re.search(r'<img src="(.*?)"', page)[1]).mimetype == "image/jpeg"
