"""Small exports, and a workspace to send them to."""

import os
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from metersift.common.errors import DataRefusedError
from metersift.pipelines.ingest.pipeline import dry_run, ingest_files, ingest_inbox
from metersift.pipelines.months import arrived_months
from metersift.settings.sources import Source, Upload
from metersift.store.dataset import ALL_BUCKETS

IDS = [f"{number:05d}" for number in range(1, 61)]
AT_ONCE = ["ingest.settle_seconds=0", "ingest.copy_wait_seconds=0"]


def month(name, ids=IDS, kwh=300):
    return pd.DataFrame({"customer_id": ids, "month": name, "kwh": kwh})


def customers(hills="Hills"):
    return pd.DataFrame({"customer_id": IDS, "zone": [hills] * 12 + ["Town"] * 48})


def crew_sheet(code, ids, outcomes):
    """`outcomes` gives some of the customers a day and an outcome."""
    rows = [(each, "Use fell", *outcomes.get(each, (None, None)), code) for each in ids]
    columns = ["customer_id", "reasons", "inspected_on", "outcome", "sheet_code"]
    return pd.DataFrame(rows, columns=columns)


def write(path, content):
    """A frame as CSV, and frames by sheet as a workbook."""
    if isinstance(content, pd.DataFrame):
        content.to_csv(path := path.with_suffix(".csv"), index=False)
        return path
    with pd.ExcelWriter(path := path.with_suffix(".xlsx"), engine="xlsxwriter") as workbook:
        for name, rows in content.items():
            rows.to_excel(workbook, sheet_name=name, index=False)
    return path


def staged_alone(upload, _settings, root, scratch):
    """The file as `check` stages it. One that cannot be read raises."""
    review = dry_run(root, [], upload, scratch)
    if review.unreadable:
        raise DataRefusedError(review.causes)
    return review.staged[0]


class Operator:
    def __init__(self, job, folder):
        self.job, self.folder, self._numbers = job, folder, count(1)

    def file(self, table, content, **source):
        path = write(self.folder / f"{table}-{next(self._numbers)}", content)
        return Upload(path, table, Source(**source))

    def send(self, table, *contents, accepted=None, **source):
        uploads = [self.file(table, content, **source) for content in contents]
        return ingest_files(self.job, uploads, accepted)

    def drop(self, name, content, modified_at=None):
        path = write(self.job.workspace / "inbox" / name, content)
        if modified_at:
            os.utime(path, (modified_at, modified_at))
        return path

    def run(self, accepted=None):
        return ingest_inbox(self.job, accepted)

    @property
    def latest_month(self):
        return str(arrived_months(self.job.dataset.deliveries)[-1])

    @property
    def outcomes(self):
        visits = self.job.dataset.inspections(ALL_BUCKETS)
        days = visits["inspected_on"].astype("str")
        return sorted(zip(visits["customer_id"], days, visits["outcome"], strict=True))

    @property
    def zones(self):
        return self.job.dataset.customers(ALL_BUCKETS).set_index("customer_id")["zone"].to_dict()


class Crash(BaseException):
    pass


@contextmanager
def crashing_at(step):
    """Stop dead before the given move of a file, counted from 0, if there are that many."""
    steps, replace = count(), Path.replace

    def replace_or_crash(path, target):
        if next(steps) == step:
            raise Crash
        return replace(path, target)

    with patch.multiple(Path, replace=replace_or_crash, rename=replace_or_crash), suppress(Crash):
        yield
