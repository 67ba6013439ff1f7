import hashlib
import io
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from metersift.cli.main import main
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.evaluation.examples import concatenated, examples_of
from metersift.features.as_of import as_known
from metersift.features.inputs import InputSpec, context_of, context_share
from metersift.features.inspections import labelled
from metersift.features.partition import Partition
from metersift.settings.sources import Upload
from metersift.simulation.utility import districts

DATA = Path(__file__).parent / "data"
MONTH, NEXT_MONTH = Month.parse("2025-05"), Month.parse("2025-06")
SPEC = InputSpec(24, 180)
QUICK_RECIPE = "extends: svm\nsearch: {C: [0.3, 3], gamma: [0.25], folds: 2}\n"


def simulated(customers, seed=0, last=NEXT_MONTH, months=30, back_billing=False):
    return next(districts(customers, months, last, seed, back_billing))


def partition_of(tables):
    return Partition(*(tables[name] for name in ("readings", "customers", "inspections")))


def context_for(partition):
    months = range(NEXT_MONTH - 70, NEXT_MONTH + 2)
    return context_of([context_share(partition, months)], months)


def examples_from(tables):
    partition = as_known(partition_of(tables))
    visits = labelled(tables["inspections"])
    return concatenated([examples_of(partition, context_for(partition), visits, SPEC)])


def settle(root):
    """Give a workspace a recipe that trains quickly, and a short queue."""
    (root / "recipes").mkdir(exist_ok=True)
    (root / "recipes" / "quick.yaml").write_text(QUICK_RECIPE)
    (root / "metersift.yaml").write_text(
        "train: {recipe: quick}\nqueue: {capacity: 60}\ningest: {settle_seconds: 0}\n"
    )


def delivered(tables, last, first=None):
    """The rows dated in these months, and with the first delivery the customers."""
    rows = {} if first else {"customers": tables["customers"]}
    for name, column in (("readings", "period_end"), ("inspections", "inspected_on")):
        dates = tables[name][column]
        is_due = dates < pd.Timestamp(last.shifted(1).first_day)
        if first:
            is_due &= dates >= pd.Timestamp(first.first_day)
        rows[name] = tables[name][is_due]
    return rows


def deliver(tables, folder, last, first=None):
    for name, rows in delivered(tables, last, first).items():
        rows.to_parquet(folder / f"{name}-{last}.parquet", index=False)


def ingest(job, tables, accepted=None):
    """Store frames, by table name, through the gate."""
    from metersift.pipelines.ingest.pipeline import ingest_files

    with tempfile.TemporaryDirectory() as folder:
        uploads = [Upload(Path(folder) / f"{name}.parquet", name) for name in tables]
        for upload in uploads:
            tables[upload.table].to_parquet(upload.path, index=False)
        return ingest_files(job, uploads, accepted)


def readings_of(text):
    rows = pd.read_csv(io.StringIO(text), dtype={"customer_id": str}, skipinitialspace=True)
    dates = [name for name in ("period_start", "period_end") if name in rows]
    return rows.assign(**{name: pd.to_datetime(rows[name]) for name in dates})


def kwh_by_month(readings):
    series = monthly_series(ledger_of(readings))
    return dict(zip(series["month"], series["kwh"].round(3), strict=True))


def contents(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(p.relative_to(folder)): hashlib.sha256(p.read_bytes()).hexdigest() for p in files}


def queue_file(workspace, name="queue.csv", month=MONTH):
    return workspace / "queue" / str(month) / name


def queue_of(workspace, month=MONTH):
    return pd.read_csv(queue_file(workspace, month=month), dtype={"customer_id": str})


def manifest_of(workspace, month=MONTH):
    return json.loads(queue_file(workspace, "manifest.json", month).read_text())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=120, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


def invoke(*arguments):
    saved, sys.argv = sys.argv, ["metersift", *map(str, arguments)]
    try:
        main()
    except SystemExit as stop:
        return stop.code or 0
    finally:
        sys.argv = saved


def start(workspace, *arguments, own_server=False, **variables):
    """The command as a process of its own, with its output on one pipe."""
    environment = {**os.environ, **variables}
    if own_server:
        environment.pop("PREFECT_API_URL", None)
    command = [sys.executable, "-m", "metersift", "--workspace", workspace, *map(str, arguments)]
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
