import shutil
import sys
from itertools import count

import pytest
import sqlalchemy as sql

from metersift.common.errors import MetersiftError, UsageError
from metersift.ledger.database import FILE, KEY, Ledger, open_ledger
from metersift.store.workspace import Workspace
from tests.crashes import crashing_at
from tests.helpers import free_port
from tests.ledger.records import report, rows_of
from tests.postgres import PASSWORD


@pytest.fixture
def in_use(empty):
    report(open_ledger(empty, None), "A", outcome="fraud", recovered_kwh=120.5)
    return empty


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100], ids=["gone", "0", "junk"])
def test_a_lost_file_is_an_error_and_never_an_empty_ledger(in_use, new_database, content, is_named):
    (in_use / FILE).unlink()
    if content is not None:
        (in_use / FILE).write_bytes(content)
    url = new_database() if is_named else None
    for _ in range(2):
        with pytest.raises(MetersiftError, match=r"does not hold this workspace's|not a database"):
            open_ledger(in_use, url)


def test_naming_a_database_later_moves_the_ledger_for_good(in_use, new_database):
    before, url = rows_of(open_ledger(in_use, None)), new_database()
    moved = open_ledger(in_use, url)
    assert rows_of(moved) == before
    assert not (in_use / FILE).exists()
    report(moved, "B", outcome="clean")
    assert len(rows_of(open_ledger(in_use, url))["visits"]) == 2
    for elsewhere in (None, new_database()):
        with pytest.raises(MetersiftError, match="does not hold this workspace's ledger"):
            open_ledger(in_use, elsewhere)


def test_a_move_that_is_cut_off_anywhere_is_finished_by_the_next(in_use, new_database, tmp_path):
    before = rows_of(open_ledger(in_use, None))
    for step in count():
        copy, url = Workspace(shutil.copytree(in_use.root, tmp_path / str(step))), new_database()
        with crashing_at(step) as crash:
            open_ledger(copy, url)
        assert rows_of(open_ledger(copy, url)) == before
        assert not (copy / FILE).exists()
        if not crash.has_happened:
            break
    assert step > 3


def test_a_report_to_the_file_after_half_a_move_is_not_dropped(in_use, new_database, tmp_path):
    kept, url = shutil.copy(in_use / FILE, tmp_path), new_database()
    open_ledger(in_use, url)
    shutil.copy(kept, in_use / FILE)
    report(open_ledger(in_use, None), "B", outcome="fraud")
    with pytest.raises(UsageError, match="hold different ledgers"):
        open_ledger(in_use, url)
    assert len(rows_of(open_ledger(in_use, new_database()))["visits"]) == 2


def test_a_process_that_still_has_the_file_cannot_write_after_the_move(in_use, new_database):
    stale, url = open_ledger(in_use, None), new_database()
    before = rows_of(open_ledger(in_use, url))
    with pytest.raises(MetersiftError, match="Nothing was changed"):
        report(stale, "B", outcome="fraud")
    assert rows_of(open_ledger(in_use, url)) == before


def test_another_workspaces_database_is_refused(in_use, new_database, tmp_path):
    twin, url = Workspace(shutil.copytree(in_use.root, tmp_path / "twin")), new_database()
    open_ledger(in_use, url)
    for other in (twin, Workspace.open_or_create(tmp_path / "new")):
        with pytest.raises(UsageError, match="belongs to another workspace"):
            open_ledger(other, url)
    assert (twin / FILE).exists()
    assert not (twin / KEY).exists()


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("CREATE TABLE alembic_version AS SELECT 'a1' AS version_num", "or program"),
        ("CREATE TABLE payments (id integer)", '"payments" already exists'),
    ],
)
def test_another_programs_database_is_left_as_it_is(in_use, new_database, statement, words):
    url = new_database()
    with Ledger.at(url).snapshot() as connection:
        connection.exec_driver_sql(statement)
    with pytest.raises(MetersiftError, match=words):
        open_ledger(in_use, url)
    with Ledger.at(url).snapshot() as connection:
        assert len(sql.inspect(connection).get_table_names()) == 1
    assert len(rows_of(open_ledger(in_use, None))["visits"]) == 1


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("host=127.0.0.1 password={password}", "not the address of a PostgreSQL"),
        ("mysql://metersift:{password}@127.0.0.1:{dead}/db", "not the address of a PostgreSQL"),
        ("postgresql://metersift:{password}/db", "not the address of a PostgreSQL"),
        ("postgresql://metersift:a@{password}@127.0.0.1:{port}/db", "%40"),
        ("postgresql://metersift:{password}@127.0.0.1:{dead}/db", "Connection refused"),
        ("postgres://metersift@127.0.0.1:{dead}/db?password={password}", "Connection refused"),
        ("postgresql://metersift:{password}x@127.0.0.1:{port}/db", "authentication failed"),
        ("postgresql+psycopg2://metersift:{password}@127.0.0.1:{port}/db", "does not exist"),
    ],
)
def test_a_wrong_address_says_why_and_shows_no_password(in_use, new_database, address, words):
    port = sql.make_url(new_database()).port
    with pytest.raises(MetersiftError, match=words) as raised:
        open_ledger(in_use, address.format(password=PASSWORD, port=port, dead=free_port()))
    assert PASSWORD not in str(raised.value)
    assert raised.value.__cause__ is None
    assert len(rows_of(open_ledger(in_use, None))["visits"]) == 1


def test_without_the_driver_the_error_names_the_extra(empty, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    with pytest.raises(UsageError, match="'postgres' extra"):
        open_ledger(empty, f"postgresql://127.0.0.1:{free_port()}/db")
