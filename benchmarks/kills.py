"""Real SIGKILLs at random moments: `python -m benchmarks.kills [KILLS [SEED]]`.

A child of this process, which has imported everything, does some work on the tests' format-1
workspace and is killed. The workspace must then be as before the work or as after it. The next
child takes it as it is, until one ends by itself and must leave what an undisturbed run does.

Half the kills come at a random time. Changes to files take a tiny share of that, so the other half
come just before a random one of those.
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
from multiprocessing.sharedctypes import RawValue
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.harness import print_heading, print_row
from metersift.pipelines.ingest.pipeline import ingest_inbox
from metersift.pipelines.job import Job, reading, writing
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.queue.publishing import publish
from metersift.store.deliveries import of_table
from metersift.store.files import sha256_of
from metersift.store.queues import manifest_in, published_months, queue_folder

ARCHIVE = Path(__file__).parents[1] / "tests" / "data" / "workspace-format-1.tar.xz"
AT_ONCE = ["ingest.settle_seconds=0"]
_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.chmod")
Work = Callable[[Job], object]


@dataclass(frozen=True)
class Run:
    was_killed: bool
    cpu_seconds: float
    changes: int


def run_in_child(work: Work, root: Path, at_change: int = 0, at_cpu_seconds: float = 0) -> Run:
    """Kill it as it begins that change to a file, or has used that time. With neither, do not."""
    changes = RawValue("i", 0)

    def count_change(event: str, _arguments: object) -> None:
        if event in _CHANGES:
            changes.value += 1
            if changes.value == at_change:
                os.kill(os.getpid(), signal.SIGKILL)

    if not (pid := os.fork()):
        sys.addaudithook(count_change)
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
        with writing(root, AT_ONCE) as job:
            work(job)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def state_of(root: Path) -> tuple[object, ...]:
    """All that a reader finds: each delivery's rows, and each month's queue."""
    job = reading(root)
    deliveries = [
        (each.id, len(pd.read_parquet(each.folder, columns=["line"])))
        for each in job.dataset.deliveries
    ]
    folders = [queue_folder(job.workspace, month) for month in published_months(job.workspace)]
    # A complete queue that waits for its last move is the month's: the next run moves it in.
    by_month = {each.name[-7:]: each for each in [*folders, *root.glob("queue/.ready-*")]}
    queues = [
        (month, manifest_in(folder).queue_sha256, sha256_of(folder / "queue.csv"))
        for month, folder in by_month.items()
    ]
    return (*deliveries, *queues)


def kept_files(root: Path) -> Counter[str]:
    """The contents that may move but never go: stored data, queues, and the inbox's files."""
    paths = (path for name in ("data", "queue", "inbox") for path in (root / name).rglob("*"))
    return Counter(sha256_of(path) for path in paths if path.is_file())


def kill_repeatedly(work: Work, original: Path, kills: int, chance: random.Random) -> Counter[str]:
    root = original.with_name("trial")

    def start_afresh() -> None:
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(original, root)

    start_afresh()
    undisturbed = run_in_child(work, root)
    before, after, files = state_of(original), state_of(root), kept_files(original)
    start_afresh()
    counts: Counter[str] = Counter()
    while counts["kills"] < kills:
        if chance.random() < 0.5:
            run = run_in_child(work, root, at_change=chance.randint(1, undisturbed.changes))
        else:
            run = run_in_child(work, root, at_cpu_seconds=chance.random() * undisturbed.cpu_seconds)
        state = state_of(root)
        counts["kills"] += run.was_killed
        counts["mid-commit"] += run.was_killed and _is_mid_commit(root)
        counts["harmed"] += state not in (before, after) or not files <= kept_files(root)
        if run.was_killed and (state != before or chance.random() < 0.2):
            run = run_in_child(work, root)
        if not run.was_killed:
            counts["reruns"] += 1
            counts["harmed"] += state_of(root) != after or _is_mid_commit(root)
            start_afresh()
    return counts


def _is_mid_commit(root: Path) -> bool:
    leftovers = ("storing.json", "queue/.ready-*", ".format.json.draft")
    return any(any(root.glob(pattern)) for pattern in leftovers)


def fill_inbox(root: Path) -> None:
    """Three files that halve some of the latest bills. One of them has a bad row too."""
    (delivery,) = of_table(reading(root).dataset.deliveries, "readings")
    bills = pd.read_parquet(delivery.folder, columns=delivery.columns).dropna(subset="kwh")
    latest = bills.sort_values("period_end").tail(50)
    halved = latest.assign(kwh=(latest["kwh"] / 2).astype(object))
    halved.loc[halved.index[0], "kwh"] = "unread"
    for number, rows in enumerate((halved[:30], halved[30:40], halved[40:])):
        rows.to_csv(root / "inbox" / f"readings-{number}.csv", index=False)


def score_and_publish(job: Job) -> None:
    publish_queue(job, published_months(job.workspace)[-1])


def publish_written(written: Path, job: Job) -> None:
    with job.workspace.staging() as scratch:
        publish(job, manifest_in(written), shutil.copytree(written, scratch / "queue"))


def main(kills: int = 200, seed: int = 0) -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(folder, filter="data")
        root = Path(folder) / "workspace"
        fill_inbox(root)
        corrected = shutil.copytree(root, root.with_name("corrected"))
        with writing(corrected, AT_ONCE) as job:
            ingest_inbox(job)
        # Done once here, so that children find the libraries loaded.
        with writing(shutil.copytree(corrected, root.with_name("warm"))) as job:
            score_and_publish(job)
            written = queue_folder(job.workspace, published_months(job.workspace)[-1])
        trials: list[tuple[str, Work, Path, float]] = [
            ("Migrating to format 2", lambda _: None, root, 0.1),
            ("Migrating and ingesting three files", ingest_inbox, root, 0.55),
            ("Scoring and publishing", score_and_publish, corrected, 0.05),
            ("Publishing a written queue", partial(publish_written, written), corrected, 0.3),
        ]
        print_heading("Work", "Kills", "Of them mid-commit", "Runs to the end", "Harmed")
        for name, work, original, share in trials:
            counts = kill_repeatedly(work, original, round(share * kills), random.Random(seed))
            print_row(name, *(counts[key] for key in ("kills", "mid-commit", "reruns", "harmed")))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
