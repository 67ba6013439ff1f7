"""A billing database as a source: SQLite and a real PostgreSQL."""

import socket
import threading
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from select import select

import pandas as pd
import pytest
import sqlalchemy as sql

from metersift.common.errors import DataRefusedError, MetersiftError, UsageError
from metersift.pipelines.export import monthly_series_in_parts
from metersift.pipelines.ingest.database import fetch_source
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import Job
from metersift.sources.formats import database as database_rows
from metersift.sources.formats.database import ConnectionFailedError
from metersift.store.deliveries import all_deliveries, withdraw
from tests.postgres import postgres

PASSWORD = "p@ss:w/rd%é 7"
BILLS = sql.Table(
    "bills",
    sql.MetaData(),
    sql.Column("customer_id", sql.Text),
    sql.Column("period_start", sql.Date),
    sql.Column("period_end", sql.Date),
    sql.Column("kwh", sql.Numeric(12, 3)),
    sql.Column("loaded", sql.DateTime),
)
CUSTOMERS = ["0015", "0016", "0017"]


@pytest.fixture(scope="module")
def postgres_port():
    with postgres(PASSWORD) as port:
        yield port


def postgres_url(port):
    return f"postgresql://metersift:${{BILLING_PASSWORD}}@127.0.0.1:{port}/postgres"


class Billing:
    """A table of bills, and a workspace that has it as the source 'billing'."""

    def __init__(self, job, url, engine):
        self.workspace, self._settings, self._engine = job.workspace, job.settings, engine
        self.source = {
            "table": "readings",
            "url": url,
            "query": "SELECT * FROM bills",
            "new_by": "loaded",
        }

    def execute(self, statement):
        with self._engine.begin() as connection:
            connection.execute(statement)

    def post(self, month, customers=CUSTOMERS, kwh="100.125", **columns):
        last_day = pd.Period(f"2025-{month:02d}").days_in_month
        bill = {
            "period_start": date(2025, month, 1),
            "period_end": date(2025, month, last_day),
            "kwh": Decimal(kwh),
            "loaded": datetime(2025, month + 1, 2, 3, 4, 5, 678),
        }
        self.execute(
            BILLS.insert().values([bill | columns | {"customer_id": c} for c in customers])
        )

    def job(self, **changes):
        sources = {"sources": {"billing": self.source | changes}}
        return Job(self.workspace, self._settings.changed(sources))

    def fetched(self, **changes):
        with self.workspace.staging() as scratch:
            upload = fetch_source(self.job(**changes), "billing", scratch)
            return pd.read_parquet(upload.path) if upload else pd.DataFrame()

    def ingest(self, **changes):
        """The number of rows that came."""
        job = self.job(**changes)
        with self.workspace.staging() as scratch:
            upload = fetch_source(job, "billing", scratch)
            return sum(each.rows_read for each in ingest_files(job, [upload])) if upload else 0

    @property
    def kwh_by_month(self):
        series = pd.concat(monthly_series_in_parts(self.job().dataset, 1))
        return series.groupby("month")["kwh"].sum().round(3).tolist()


@pytest.fixture(params=["sqlite", "postgresql"])
def billing(request, new_job, monkeypatch):
    monkeypatch.setenv("BILLING_PASSWORD", PASSWORD)
    if request.param == "sqlite":
        url, ours = "sqlite:///billing.db", f"sqlite:///{new_job.workspace / 'billing.db'}"
    else:
        port = request.getfixturevalue("postgres_port")
        url = postgres_url(port)
        ours = sql.URL.create(
            "postgresql+psycopg2", "metersift", PASSWORD, "127.0.0.1", port, "postgres"
        )
    engine = sql.create_engine(ours, poolclass=sql.NullPool)
    BILLS.drop(engine, checkfirst=True)
    BILLS.create(engine)
    return Billing(new_job, url, engine)


on_sqlite = pytest.mark.parametrize("billing", ["sqlite"], indirect=True)
on_postgresql = pytest.mark.parametrize("billing", ["postgresql"], indirect=True)


def test_only_what_is_new_comes_and_a_late_row_under_the_same_mark_is_not_lost(billing):
    assert billing.ingest() == 0
    billing.post(1)
    billing.post(2)
    assert [billing.ingest(), billing.ingest()] == [6, 0]
    billing.post(3)
    assert billing.ingest() == 3
    billing.post(3, ["0018"], kwh="50")
    assert [billing.ingest(), billing.ingest()] == [4, 0]
    assert billing.kwh_by_month == [300.375, 300.375, 350.375]


@on_sqlite
def test_the_mark_stays_through_a_refusal_and_a_crash_and_goes_back_at_a_withdrawal(billing):
    billing.post(1)
    billing.ingest()
    billing.post(2, period_end=None)
    with pytest.raises(DataRefusedError):
        billing.ingest()
    billing.execute(BILLS.delete().where(BILLS.c.period_end.is_(None)))
    billing.post(2, kwh="110")
    assert len(billing.fetched()) == 3, "fetched and never stored, as in a crash"
    assert billing.ingest() == 3
    billing.post(3)
    assert billing.ingest() == 3

    withdraw(billing.workspace, all_deliveries(billing.workspace)[1], "wrong")
    billing.execute(BILLS.update().where(BILLS.c.kwh == 110).values(kwh=120))
    assert [billing.ingest(), billing.ingest()] == [6, 0]
    assert billing.kwh_by_month == [300.375, 360, 300.375]


@on_sqlite
def test_without_a_column_the_table_comes_whole_when_it_has_changed(billing):
    whole = {
        "new_by": None,
        "query": "SELECT customer_id, period_start, period_end, kwh FROM bills",
    }
    billing.post(1)
    assert [billing.ingest(**whole), billing.ingest(**whole)] == [3, 0]
    billing.post(2)
    assert len(billing.fetched(**whole)) == 6


@on_sqlite
def test_a_changed_query_starts_again_and_a_reformatted_one_does_not(billing):
    billing.post(1)
    billing.post(2)
    billing.ingest()
    assert billing.fetched(query="SELECT *\n  FROM bills").empty
    assert len(billing.fetched(query="SELECT * FROM bills WHERE kwh > 0")) == 6


def test_a_mark_is_a_value_and_the_query_is_taken_as_written(billing):
    query = (
        "SELECT b.*, 'x'' OR 1 :y %s' || customer_id AS \"Batch No\" FROM bills b -- all of them"
    )
    odd = {
        "query": query.replace("b.*", "customer_id, period_start, period_end, kwh"),
        "new_by": "Batch No",
    }
    billing.post(1)
    assert billing.ingest(**odd) == 3
    assert all_deliveries(billing.workspace)[0].fetch.through.value == "x' OR 1 :y %s0017"
    billing.post(1, ["0018"])
    assert billing.fetched(**odd)["customer_id"].tolist() == ["0018"]


@on_sqlite
def test_the_mark_goes_to_the_gate_only_if_it_is_one_of_our_columns(billing):
    billing.post(1)
    assert "loaded" not in billing.fetched()
    assert "period_end" in billing.fetched(new_by="period_end")


def test_a_row_without_a_mark_is_refused_and_not_skipped(billing):
    billing.post(1)
    billing.ingest()
    billing.post(2, loaded=None)
    with pytest.raises(DataRefusedError, match="has nothing in loaded"):
        billing.ingest()


@on_sqlite
def test_a_column_may_change_its_type_from_batch_to_batch(billing, monkeypatch):
    monkeypatch.setattr(database_rows, "BATCH_ROWS", 1)
    query = (
        "SELECT 1 AS n, NULL AS late, 7 AS mixed UNION SELECT 2, 1, 'n/a' UNION SELECT 3, 2.5, 8"
    )
    rows = billing.fetched(query=query, new_by="n")
    assert rows["late"].tolist()[1:] == [1, 2.5]
    assert rows["mixed"].tolist() == ["7", "n/a", "8"]


@on_postgresql
def test_long_numeric_ids_and_local_midnights_survive(billing):
    query = """SELECT (12345678901234567890 + n)::numeric AS customer_id, 100 AS kwh,
        '2025-01-01'::timestamptz AS period_start, '2025-01-31'::timestamptz AS period_end
        FROM generate_series(1, 3) n;"""
    zoned = f"{billing.source['url']}?options=-cTimeZone%3DAsia/Tokyo"
    billing.ingest(query=query, new_by=None, url=zoned)
    series = pd.concat(monthly_series_in_parts(billing.job().dataset, 1))
    assert sorted(series["customer_id"]) == [f"1234567890123456789{n}" for n in (1, 2, 3)]
    assert billing.kwh_by_month == [300]


def test_the_query_is_sent_as_written_and_may_give_its_rows_in_any_order(billing):
    query = "WITH posted AS (SELECT * FROM bills) SELECT * FROM posted ORDER BY loaded DESC"
    sent = []

    def note(connection, cursor, statement, *rest):
        sent.append(statement)

    billing.post(1)
    billing.post(2)
    sql.event.listen(sql.Engine, "before_cursor_execute", note)
    assert [billing.ingest(query=query), billing.ingest(query=query)] == [6, 0]
    sql.event.remove(sql.Engine, "before_cursor_execute", note)
    assert [each for each in sent if "bills" in each] == [query, query]
    billing.post(3)
    assert billing.ingest(query=query) == 3


def test_the_database_can_leave_out_the_old_rows_itself(billing, monkeypatch):
    query = "SELECT * FROM bills WHERE :since IS NULL OR loaded >= :since"
    billing.post(1)
    billing.post(2)
    assert [billing.ingest(query=query), billing.ingest(query=query)] == [6, 0]
    billing.post(3)
    sent = []
    monkeypatch.setattr(database_rows, "_without_bytes", lambda row: sent.append(row) or row)
    assert billing.ingest(query=query) == 3
    assert len(sent) == 6, "February's, which are at the mark, and March's"


@on_postgresql
@pytest.mark.parametrize("new_by", ["loaded", "period_end"])
@pytest.mark.parametrize("day", ["20245-01-31", "0044-03-15 BC"])
def test_a_date_beyond_the_calendar_is_one_bad_row(billing, day, new_by):
    billing.post(1, [f"{number:04d}" for number in range(200)], kwh="1.125")
    billing.execute(sql.text(f"UPDATE bills SET period_end = '{day}' WHERE customer_id = '0007'"))
    assert [billing.ingest(new_by=new_by), billing.ingest(new_by=new_by)] == [200, 0]
    (delivery,) = all_deliveries(billing.workspace)
    assert (delivery.rows_stored, delivery.rows_quarantined) == (199, 1)
    assert billing.kwh_by_month == [199 * 1.125]


@on_postgresql
def test_text_in_a_database_without_an_encoding_is_read_or_the_setting_is_named(billing):
    with billing._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(
            "CREATE DATABASE old ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0"
        )
    url = billing.source["url"].removesuffix("postgres") + "old"

    def name_in(encoding, option=""):
        query = f"SELECT convert_from(decode('{'Muñoz'.encode(encoding).hex()}', 'hex'), "
        query += "'SQL_ASCII') AS name"
        return billing.fetched(url=url + option, query=query, new_by=None)["name"].item()

    assert name_in("utf-8") == name_in("latin1", "?client_encoding=latin1") == "Muñoz"
    with pytest.raises(UsageError, match="client_encoding=latin1"):
        name_in("latin1")


@on_postgresql
@pytest.mark.parametrize("option", ["client_encoding", "connect_timeout", "sslmode", "colour"])
def test_a_bad_connection_setting_is_named(billing, option):
    with pytest.raises(MetersiftError, match=f"(?i){option.removeprefix('client_')}"):
        billing.fetched(url=f"{billing.source['url']}?{option}=green")


@on_postgresql
def test_a_query_cannot_write(billing):
    billing.post(1)
    with pytest.raises(UsageError, match="failed"):
        billing.fetched(query="WITH gone AS (DELETE FROM bills RETURNING *) SELECT * FROM gone")
    assert len(billing.fetched()) == 3


def test_a_binary_column_is_its_bytes_so_an_unchanged_table_is_not_new(billing):
    is_sqlite = billing.source["url"].startswith("sqlite")
    stamp, bit = (f"x'{each}'" if is_sqlite else f"'\\x{each}'::bytea" for each in ("00ff", "01"))
    query = f"""SELECT customer_id, period_start, period_end, kwh,
        {stamp} AS rowversion, {bit} AS estimated FROM bills"""
    billing.post(1)
    rows = billing.fetched(query=query, new_by=None)
    assert (set(rows["rowversion"]), set(rows["estimated"])) == ({"0x00ff"}, {1})
    assert billing.ingest(query=query, new_by=None) == 3
    assert billing.fetched(query=query, new_by=None).empty


@pytest.mark.parametrize("batch_rows", [1, 10])
@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([Decimal("2.5"), 10**18 + 1], [2.5, 10**18 + 1]),
        ([1.125, Decimal(3), 1000], [1.125, 3, 1000]),
        ([Decimal("1.125"), 2.125, "n/a"], ["1.125e0", "2.125e0", "n/a"]),
        ([date(2025, 1, 31), 7], ["2025-01-31", "7"]),
    ],
)
def test_numbers_of_mixed_types_stay_numbers(tmp_path, monkeypatch, batch_rows, values, stored):
    monkeypatch.setattr(database_rows, "BATCH_ROWS", batch_rows)
    spool = database_rows.RowSpool(tmp_path, {0: "kwh"})
    for value in values:
        spool.add([value])
    spool.write(tmp_path / "rows.parquet")
    assert pd.read_parquet(tmp_path / "rows.parquet")["kwh"].tolist() == stored


@on_sqlite
def test_marks_of_two_kinds_are_refused(billing):
    with pytest.raises(DataRefusedError, match="has «'x'» in n"):
        billing.fetched(query="SELECT 1 AS n, 5 AS kwh UNION SELECT 'x', 6", new_by="n")


@contextmanager
def dropping_after(limit, port):
    """A relay to the port that hangs up once the server has sent this many bytes."""

    def relay():
        with (
            listener.accept()[0] as client,
            socket.create_connection(("127.0.0.1", port)) as server,
        ):
            sent = 0
            while sent < limit:
                ready = select([client, server], [], [])[0][0]
                if not (chunk := ready.recv(2**16)):
                    return
                (client if ready is server else server).sendall(chunk)
                sent += len(chunk) if ready is server else 0

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield listener.getsockname()[1]


@on_postgresql
def test_a_connection_that_drops_midway_stores_nothing(billing, postgres_port):
    query = """SELECT n AS customer_id, '2025-01' AS month, 100 AS kwh, n AS loaded
        FROM generate_series(1, 120000) n"""
    with (
        dropping_after(4_000_000, postgres_port) as port,
        pytest.raises(ConnectionFailedError, match="connection was lost"),
    ):
        billing.ingest(query=query, url=postgres_url(port))
    assert not all_deliveries(billing.workspace)
    assert len(billing.fetched(query=query)) == 120_000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"url": "sqlite:///absent.db"}, "There is no database"),
        ({"url": "postgresql://u:${ABSENT}@127.0.0.1/b"}, "environment variable ABSENT"),
        ({"url": "postgresql://u:se@cret@127.0.0.1/b"}, "not a database's address"),
        ({"url": "u:secret on the billing host"}, "not a database's address"),
        ({"url": "nosuch://u:secret@127.0.0.1/b"}, "needs a driver for nosuch"),
        ({"query": "SELECT * FROM invoices"}, "no such table: invoices"),
        ({"query": "DELETE FROM bills"}, "not a SELECT"),
        ({"query": "WITH a AS (SELECT 1) DELETE FROM bills"}, "readonly database"),
        ({"url": "sqlite:///billing.db?timeout=soon"}, r"billing.url \(timeout\)"),
        ({"new_by": "posted"}, "no such column"),
        ({"table": None}, "has no table"),
    ],
)
@on_sqlite
def test_a_wrong_source_says_why_and_shows_no_password(billing, changes, message):
    with pytest.raises(UsageError, match=message) as raised:
        billing.fetched(**changes)
    assert "cret" not in str(raised.value)


@on_postgresql
def test_the_password_reaches_no_file_output_or_run(billing, metersift, postgres_port, monkeypatch):
    from prefect import get_client

    billing.post(1)
    billing.post(2)
    url = sql.URL.create(
        "postgresql", "metersift", PASSWORD, "127.0.0.1", postgres_port, "postgres"
    )
    source = billing.source | {"url": url.render_as_string(hide_password=False)}
    options = [word for key in source for word in ("--set", f"sources.billing.{key}={source[key]}")]
    output = metersift(billing.workspace.root, *options, "ingest", "--source", "billing")
    assert "6 rows" in output
    monkeypatch.setenv("BILLING_PASSWORD", f"{PASSWORD}!")
    with pytest.raises(MetersiftError, match="password authentication failed") as raised:
        billing.fetched()

    runs = get_client(sync_client=True).read_flow_runs()
    files = [path.read_bytes() for path in billing.workspace.root.rglob("*") if path.is_file()]
    everything = f"{output} {raised.value} {[run.model_dump() for run in runs]} {files}"
    assert "sources.billing.new_by=loaded" in everything
    assert "p@ss" not in everything
    assert "p%40ss" not in everything
