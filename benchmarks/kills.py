"""Real SIGKILLs at random moments: `python -m benchmarks.kills [KILLS [SEED]]`.

A child of this process, which has imported everything, does some work on the tests' format-1
workspace and is killed. Now and then the next one is killed too, as it recovers. The next command
must then succeed, and find all as before the work or all as after it: so a queue and its orders
appear together. Some of the time the work is then done again, and must end as if undisturbed.

Half the kills come at a random time. Changes take a tiny share of that, so the other half come just
before a random change to a file, or commit to a database.
"""

import logging
import os
import random
import shutil
import signal
import sys
import tarfile
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from multiprocessing.sharedctypes import RawValue
from pathlib import Path

import pandas as pd
import psutil
import sqlalchemy as sql

from benchmarks.harness import print_heading, print_row
from metersift.evaluation.promotion import Decision
from metersift.ledger import frames
from metersift.pipelines.ingest.pipeline import ingest_inbox
from metersift.pipelines.job import Job, reading, writing
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.queue.publishing import publish
from metersift.pipelines.train import pipeline as train
from metersift.pipelines.train.examples import build_examples
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.files import sha256_of
from metersift.store.queues import manifest_in, published_months, published_queues, queue_folder

ARCHIVE = Path(__file__).parents[1] / "tests" / "data" / "workspace-format-1.tar.xz"
# A shorter queue than the archive's, so that publishing it changes the orders.
OVERRIDES = ["ingest.settle_seconds=0", "queue.capacity=15"]
_CHANGES = ("os.rename", "os.remove", "os.mkdir", "commit")
_SHARE_KILLED_TWICE = _SHARE_RUN_AGAIN = 0.2
Work = Callable[[Job], object]


@dataclass(frozen=True)
class Run:
    was_killed: bool
    cpu_seconds: float
    changes: int


def run_in_child(work: Work, root: Path, at_change: int = 0, at_cpu_seconds: float = 0) -> Run:
    """Kill it as it begins that change, or has used that time. With neither, do not."""
    changes = RawValue("i", 0)

    def count_change(event: str, _arguments: object) -> None:
        if event in _CHANGES:
            changes.value += 1
            if changes.value == at_change:
                os.kill(os.getpid(), signal.SIGKILL)

    if not (pid := os.fork()):
        sys.addaudithook(count_change)
        sql.event.listen(sql.Engine, "commit", partial(count_change, "commit"))
        _work_and_exit(work, root)
    child = psutil.Process(pid)
    while at_cpu_seconds and child.status() != psutil.STATUS_ZOMBIE:
        if sum(child.cpu_times()[:2]) >= at_cpu_seconds:
            child.kill()
            break
        time.sleep(0.01)
    _, status, usage = os.wait4(pid, 0)
    if (ending := os.waitstatus_to_exitcode(status)) not in (0, -signal.SIGKILL):
        raise SystemExit(f"The work failed on {root}.")
    return Run(ending != 0, usage.ru_utime + usage.ru_stime, changes.value)


def _work_and_exit(work: Work, root: Path) -> None:
    try:
        with writing(root, OVERRIDES) as job:
            work(job)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def records_of(job: Job) -> list[object]:
    """Each delivery's rows, each queue, the orders and visits, and the outcomes in Parquet."""
    deliveries = [
        (each.id, len(pd.read_parquet(each.folder, columns=["line"])))
        for each in job.dataset.deliveries
    ]
    queues = [
        (each.month, each.manifest.queue_sha256, sha256_of(each.folder / "queue.csv"))
        for each in published_queues(job.workspace)
    ]
    outcomes = job.dataset.inspections(ALL_BUCKETS)
    tables = (frames.orders(job.ledger), frames.visits(job.ledger), outcomes)
    return [*deliveries, *queues, *(rows.to_csv() for rows in tables)]


def champion_of(job: Job) -> list[object]:
    """Why the champion is that. Every version must load, one that was cut off too."""
    for version in job.registry.versions():
        job.load_model(version.number)
    return [job.registry.champion().tags["decision"]]


@dataclass(frozen=True)
class Trial:
    name: str
    work: Work
    original: Path
    share: float
    looks_at: tuple[Callable[[Job], list[object]], ...] = (records_of,)


def state_of(trial: Trial, root: Path) -> list[object]:
    """What the next command finds. It is a process of its own, as a real one would be."""
    with get_context("fork").Pool(1) as pool:
        return pool.apply(_look, (trial.looks_at, root))


def _look(looks_at: tuple[Callable[[Job], list[object]], ...], root: Path) -> list[object]:
    job = reading(root)
    return [look(job) for look in looks_at]


def kept_files(root: Path) -> Counter[str]:
    """The contents that may move but never go: stored data, queues, and the inbox's files."""
    paths = (path for name in ("data", "queue", "inbox") for path in (root / name).rglob("*"))
    return Counter(sha256_of(path) for path in paths if path.is_file())


def kill_repeatedly(trial: Trial, kills: int, chance: random.Random) -> Counter[str]:
    root = trial.original.with_name("trial")

    def afresh() -> Path:
        shutil.rmtree(root, ignore_errors=True)
        return shutil.copytree(trial.original, root)

    def kill() -> bool:
        if chance.random() < 0.5:
            moment = {"at_change": chance.randint(1, undisturbed.changes)}
        else:
            moment = {"at_cpu_seconds": chance.random() * undisturbed.cpu_seconds}
        return run_in_child(trial.work, root, **moment).was_killed

    before = state_of(trial, afresh())
    undisturbed = run_in_child(trial.work, afresh())
    after, files = state_of(trial, root), kept_files(trial.original) & kept_files(root)
    counts: Counter[str] = Counter()
    while counts["kills"] < kills:
        afresh()
        if not kill():
            continue
        counts["kills"] += 1
        if counts["kills"] < kills and chance.random() < _SHARE_KILLED_TWICE:
            counts["kills"] += kill()
        state = state_of(trial, root)
        is_whole = state in (before, after) and files <= kept_files(root)
        counts["harmed" if not is_whole else "after" if state == after else "before"] += 1
        if chance.random() < _SHARE_RUN_AGAIN:
            run_in_child(trial.work, root)
            counts["reruns"] += 1
            counts["harmed"] += state_of(trial, root) != after
    return counts


def fill_inbox(root: Path) -> None:
    """Three files that halve some of the latest bills. One of them has a bad row too.

    Two more have outcomes for the queue, and disagree, so the ledger delivers its own copy.
    """
    (folder,) = root.glob("data/readings/*")
    bills = pd.read_parquet(folder).drop(columns=["line", "bucket"]).dropna(subset="kwh")
    latest = bills.sort_values("period_end").tail(50)
    halved = latest.assign(kwh=(latest["kwh"] / 2).astype(object))
    halved.loc[halved.index[0], "kwh"] = "unread"
    for number, rows in enumerate((halved[:30], halved[30:40], halved[40:])):
        rows.to_csv(root / "inbox" / f"readings-{number}.csv", index=False)
    (queue,) = root.glob("queue/*/queue.csv")
    visited = pd.read_csv(queue, usecols=["customer_id"], dtype="str")
    for outcome, rows in (("clean", visited[:4]), ("fraud", visited[3:6])):
        rows = rows.assign(inspected_on="2025-06-09", outcome=outcome)
        rows.to_csv(root / "inbox" / f"inspections-{outcome}.csv", index=False)


def score_and_publish(job: Job) -> None:
    publish_queue(job, published_months(job.workspace)[-1])


def publish_written(written: Path, job: Job) -> None:
    with job.workspace.staging() as scratch:
        publish(job, manifest_in(written), shutil.copytree(written, scratch / "queue"))


def registering(job: Job) -> Work:
    """Trains once. The work is to register that model, and make it the champion."""
    training = train.search_and_fit(job, job.recipe(), build_examples(job, None))
    outcome = (training, train.evaluate(training), Decision(True, "It is the new one."), None)
    return lambda job: train.register(job, *outcome)


def trials_in(folder: Path) -> list[Trial]:
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    fill_inbox(old := folder / "workspace")
    converted = reading(shutil.copytree(old, folder / "converted")).workspace.root
    with writing(corrected := shutil.copytree(converted, folder / "corrected"), OVERRIDES) as job:
        ingest_inbox(job)
    # Done once here, so that children find the libraries loaded.
    with writing(shutil.copytree(corrected, folder / "warm"), OVERRIDES) as job:
        score_and_publish(job)
        written = queue_folder(job.workspace, published_months(job.workspace)[-1])
        register = registering(job)
        register(job)
    return [
        Trial("Migrating from format 1", lambda _: None, old, 0.25, (records_of, champion_of)),
        Trial("Ingesting five files", ingest_inbox, converted, 0.15),
        Trial("Registering a model", register, corrected, 0.25, (champion_of,)),
        Trial("Scoring and publishing", score_and_publish, corrected, 0.05),
        Trial("Publishing a written queue", partial(publish_written, written), corrected, 0.3),
    ]


def main(kills: int = 200, seed: int = 0) -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        trials = trials_in(Path(folder))
        print_heading("Work", "Kills", "Found as before", "As after", "Run again", "Harmed")
        for trial in trials:
            counts = kill_repeatedly(trial, round(trial.share * kills), random.Random(seed))
            columns = ("kills", "before", "after", "reruns", "harmed")
            print_row(trial.name, *(counts[key] for key in columns))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
