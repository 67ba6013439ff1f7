"""The web app at size and under load.

    python -m benchmarks.web pages DEMO [KEPT]   # DEMO is a workspace that `metersift demo` made
    python -m benchmarks.web crews

`pages` grows a copy of the demo to a million customers, in the folder KEPT if one is named.
"""

import io
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from statistics import median, quantiles
from uuid import uuid4

import httpx
import numpy as np
import pandas as pd
from argon2 import PasswordHasher
from flask.testing import FlaskClient
from PIL import Image

from benchmarks.harness import command, print_heading, print_row
from benchmarks.ledger import ORDERS_A_MONTH, add_history
from benchmarks.scale import WITHOUT_NETWORK, loaded
from metersift.common.months import Month
from metersift.fieldwork import orders
from metersift.fieldwork.records import Order, Subject
from metersift.ledger import frames
from metersift.pipelines import users
from metersift.pipelines.job import Job, reading, writing
from metersift.store import deliveries, parts, queues
from metersift.store.dataset import ALL_BUCKETS
from metersift.tables import Table
from metersift.web.app import create_app

CUSTOMERS, BILLED_MONTHS, PLANNED_CREWS, REQUESTS = 1_000_000, 24, 20, 15
CREWS, LOADED_CUSTOMERS, SECONDS_BETWEEN_WAVES, KILLS = 200, 20_000, 5, 3
_PASSWORD = "for the benchmark"
_SERVER = """
import socket, sys
from pathlib import Path
from metersift.web.app import create_app, server_of
server_of(create_app(Path(sys.argv[1])), socket.socket(fileno=int(sys.argv[2]))).run()
"""


def grow(job: Job) -> None:
    """Adds copies of the demo's customers, with a delivery of bills a month, and their orders.

    The rows are written straight into the store, since the gate would take many minutes.
    """
    month = queues.published_months(job.workspace)[-1]
    records = job.dataset.customers(ALL_BUCKETS).drop_duplicates("customer_id")
    ids = pd.Index([f"{n:08d}" for n in range(len(records) + 1, CUSTOMERS + 1)], dtype="str")
    place = pd.DataFrame({"customer_id": ids, "bucket": parts.buckets_of(ids), "line": 1})
    place = place.sort_values("bucket", ignore_index=True)

    def copies(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.take(np.arange(len(ids)) % len(rows)).reset_index(drop=True)

    kept = copies(records[["zone", "tariff", "address", "latitude", "longitude"]])
    _store(job, "customers", place.join(kept).assign(name="Simulated " + place["customer_id"]))
    bills, random = place.assign(meter_id="M" + place["customer_id"]), np.random.default_rng(0)
    for each in month.shifted(1 - BILLED_MONTHS).through(month):
        start, end = (
            pd.Timestamp(m.first_day) + pd.Timedelta(days=9) for m in (each.shifted(-1), each)
        )
        kwh = random.integers(50, 900, len(ids)).astype(float)
        _store(job, "readings", bills.assign(period_start=start, period_end=end, kwh=kwh), each)

    path = queues.queue_folder(job.workspace, month) / queues.SCORES
    scores = pd.read_parquet(path)
    others = copies(scores[scores["selected_as"].isna()]).assign(customer_id=ids)
    pd.concat([others, scores]).to_parquet(path, index=False)
    add_history(job, CUSTOMERS)
    with job.ledger.changing() as changes:
        for at, history in enumerate(changes.histories(map(Subject.of, ids[-ORDERS_A_MONTH:]))):
            day, stop = divmod(at // PLANNED_CREWS, 12)
            route = {"crew": str(at % PLANNED_CREWS + 1), "day": day + 1, "stop": stop + 1}
            listed = {"source": "model", "revision": 1, "selected_as": "ranked"}
            orders.place(history, Order(month=month, **listed, **route))


def _store(job: Job, table: Table, rows: pd.DataFrame, month: Month | None = None) -> None:
    ranges = parts.bucket_ranges(-(-len(rows) // job.settings.compute.partition_rows))
    number = deliveries.all_deliveries(job.workspace)[-1].number + 1
    with job.workspace.staging() as scratch:
        delivery = deliveries.Delivery(
            id=f"{number:06d}-simulated",
            table=table,
            file_name=f"{table}.parquet",
            columns=[name for name in rows if name not in ("bucket", "line")],
            parts=len(ranges),
            rows_read=len(rows),
            rows_stored=len(rows),
            months={str(month): deliveries.MonthSummary(bills=len(rows))} if month else {},
            folder=scratch / "delivery",
        )
        for part, held in enumerate(ranges):
            own = rows[rows["bucket"].between(held[0], held[-1])]
            parts.write_part(delivery.folder, part, parts.as_arrow(own))
        deliveries.store_together(job.workspace, [delivery])


def _add_users(job: Job, crew_by_name: dict[str, int | None]) -> None:
    hashed = PasswordHasher().hash(_PASSWORD)
    for name, crew in crew_by_name.items():
        token = users.add_user(job, name, "crew" if crew else "office", crew)
        users.set_password(job, users.invited_by(job, token), hashed)


def _sign_in(client: FlaskClient | httpx.Client, name: str) -> str:
    """Gives the session's CSRF token."""
    token = client.get("/login").text.split('name="csrf_token" value="')[1].split('"')[0]
    form = {"username": name, "password": _PASSWORD, "csrf_token": token}
    assert client.post("/login", data=form).status_code == 302
    return token


def _costs(root: Path) -> dict[str, tuple[float, float]]:
    """For each page, the CPU seconds of its first request, and the median of the next."""
    job, name = reading(root), uuid4().hex
    _add_users(job, {name: None})
    _sign_in(client := create_app(root).test_client(), name)
    month = queues.published_months(job.workspace)[-1]
    listed = queues.entries_in(queues.queue_folder(job.workspace, month))["customer_id"]
    pages = {
        "The board": "/board/?{}",
        "A customer's page": "/customers/one?id={}",
        "The same with every bill": "/customers/one?all=1&id={}",
        "A search by name": "/customers/?q=simul {}",
        "The cases to notify": "/cases/?{}",
        "The home page": "/?{}",
    }

    def cost(address: str) -> float:
        started = time.process_time()
        assert client.get(address).status_code < 400, address
        return time.process_time() - started

    costs = {}
    for title, address in pages.items():
        first, *later = (cost(address.format(each)) for each in listed[: REQUESTS + 1])
        costs[title] = first, median(later)
    return costs


def pages(scratch: Path, demo: str, kept: str = "") -> None:
    small, large = shutil.copytree(demo, scratch / "small"), Path(kept or scratch / "large")
    if not large.exists():
        with writing(shutil.copytree(demo, large)) as job:
            grow(job)
    print_heading("Page", "Demo, CPU ms", "A million", "Ratio", "Its first request")
    usual = _costs(small)
    for title, (first, later) in _costs(large).items():
        times = (f"{1000 * each:,.0f}" for each in (usual[title][1], later))
        print_row(title, *times, f"{later / usual[title][1]:.1f}", f"{1000 * first:,.0f}")


class Phone:
    """A crew's. It keeps each report until the server has acknowledged it."""

    def __init__(self, address: str, crew: int) -> None:
        self.name, self._customers = f"crew{crew}", iter(range(crew, LOADED_CUSTOMERS, CREWS))
        self.client = httpx.Client(base_url=address, timeout=600, trust_env=False, verify=False)
        self.client.headers["X-CSRFToken"] = _sign_in(self.client, self.name)
        self.acknowledged: list[str] = []
        self.unsent: dict[str, object] | None = None

    def send(self, photo: bytes) -> float | None:
        """A new report, or again the last that failed. Gives the seconds until acknowledged."""
        self.unsent = report = self.unsent or {
            "id": uuid4().hex,
            "version": 1,
            "kind": "customer",
            "outcome": "clean",
            "name": f"{next(self._customers):08d}",
            "inspected_on": str(date.today()),
            "photos": [uuid4().hex],
        }
        form, started = {"user": self.name, "report": json.dumps(report)}, time.perf_counter()
        try:
            files = dict.fromkeys(report["photos"], photo)
            self.client.post("/crew/reports", data=form, files=files).raise_for_status()
        except httpx.HTTPError:
            return None
        self.acknowledged.append(report["id"])
        self.unsent = None
        return time.perf_counter() - started


@contextmanager
def _server(root: Path, listener: socket.socket) -> Iterator[subprocess.Popen[bytes]]:
    program = [sys.executable, "-c", _SERVER, str(root), str(listener.fileno())]
    with subprocess.Popen(program, pass_fds=[listener.fileno()], stderr=subprocess.DEVNULL) as own:
        listener.close()
        try:
            yield own
        finally:
            own.kill()


def _lost_and_doubled(root: Path, phones: list[Phone]) -> tuple[int, int, int]:
    """How many reports were acknowledged, how many lack their row or photo, and how many repeat."""
    reports = frames.reports(reading(root).ledger).dropna(subset="photos")
    on_disk = {path.stem for path in root.glob("photos/**/*.jpg")}
    whole = reports[reports["photos"].isin(on_disk)]
    stored = Counter(whole["through"].str.removeprefix("phone "))
    told = [name for phone in phones for name in phone.acknowledged]
    return len(told), sum(name not in stored for name in told), stored.total() - len(stored)


def crews(scratch: Path) -> None:
    root = loaded(scratch, LOADED_CUSTOMERS, 24, WITHOUT_NETWORK)
    _add_users(reading(root), {f"crew{n}": n for n in range(1, CREWS + 1)})
    Image.effect_noise((640, 480), 20).save(drawn := io.BytesIO(), "JPEG")
    listener, photo = socket.create_server(("127.0.0.1", 0)), drawn.getvalue()
    host, port = listener.getsockname()
    print_heading("When", "Acknowledged in all", "Lost", "Stored twice", "Note")
    with ThreadPoolExecutor(CREWS + 1) as threads:
        with _server(root, listener):
            phones = [Phone(f"http://{host}:{port}", n) for n in range(1, CREWS + 1)]
            settings = ("--set", "ingest.settle_seconds=0", "--set", "queue.capacity=2000")
            run, waits = threads.submit(command, root, *settings, "run"), []
            while not run.done():
                waits += threads.map(lambda phone: phone.send(photo), phones)
                time.sleep(SECONDS_BETWEEN_WAVES)
            run.result()
        answered = [each for each in waits if each]
        note = (
            f"{len(waits) // CREWS} waves; {len(waits) - len(answered)} failed; waits of "
            f"{median(answered):.1f} s (median), {quantiles(answered, n=100)[-1]:.1f} s (99th)"
        )
        print_row("During a monthly run", *_lost_and_doubled(root, phones), note)
        for kill in range(1, KILLS + 2):
            with _server(root, socket.create_server((host, port))) as server:
                sending = [threads.submit(phone.send, photo) for phone in phones]
                for done, _ in enumerate(as_completed(sending)):
                    if kill <= KILLS and done == kill * CREWS // (KILLS + 1):
                        server.kill()
            when = f"After kill -9 number {kill}" if kill <= KILLS else "After sending again"
            unsent = sum(phone.unsent is not None for phone in phones)
            print_row(when, *_lost_and_doubled(root, phones), f"{unsent} unsent")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"pages": pages, "crews": crews}[sys.argv[1]](Path(folder), *sys.argv[2:])
