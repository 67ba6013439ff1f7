"""After an erasure, no byte of the workspace names the customer, however it is packed."""

import gzip
import json
import shutil
import zipfile

import pandas as pd
import pyarrow.parquet as pq
import pytest

from metersift.common.errors import MetersiftError
from metersift.fieldwork.campaigns import Campaign
from metersift.pipelines.erase import pipeline
from metersift.pipelines.ingest.pipeline import ingest_inbox
from metersift.pipelines.job import writing
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.pipelines.results.case import gather_case, write_case
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, queue_file, queue_of

ID, NAME, STREET = "ZX-90210-K", "Ximena Ñandú O'Quill", "77 Quokka Lane"
SETTINGS = """
ingest: {settle_seconds: 0}
queue: {capacity: 30, must_visit: [tip]}
field: {crews: 2, visits_per_day: 8, depot: [-31.4, -64.2]}
"""


def unpacked(path):
    yield path.read_bytes()
    if path.suffix == ".parquet":
        yield repr(pq.read_table(path).to_pydict()).encode()
    elif path.suffix == ".gz":
        yield gzip.decompress(path.read_bytes())
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from map(archive.read, archive.namelist())


def files_naming(root, *words):
    return sorted(
        str(path.relative_to(root))
        for path in root.rglob("*")
        if path.is_file()
        for content in [path.name.encode() + b"".join(unpacked(path))]
        if any(word.encode() in content for word in words)
    )


@pytest.fixture(scope="module")
def utility():
    tables = helpers.simulated(400)
    chosen = tables["readings"]["customer_id"].value_counts().index[0]
    tables = {name: rows.replace({"customer_id": {chosen: ID}}) for name, rows in tables.items()}
    is_theirs = tables["customers"]["customer_id"] == ID
    tables["customers"].loc[is_theirs, ["name", "address", "is_active"]] = [NAME, STREET, True]
    return tables


@pytest.fixture(scope="module")
def busy(utility, tmp_path_factory):
    """A workspace in which the customer has got into everything."""
    root = Workspace.open_or_create(tmp_path_factory.mktemp("busy") / "workspace").root
    (root / "metersift.yaml").write_text(SETTINGS)
    inbox, rows = root / "inbox", helpers.delivered(utility, MONTH)
    rows["customers"].to_excel(inbox / "customers.xlsx", index=False)
    rows["readings"].to_csv(inbox / "readings.csv", index=False)
    with (inbox / "readings.csv").open("a") as file:
        file.write(f"{ID},M1,not a date,nor this,5\n")
    rows["inspections"].to_parquet(inbox / "inspections.parquet")
    for name in ("network", "supply"):
        utility[name].to_parquet(inbox / f"{name}.parquet")
    (inbox / "events.csv").write_text(f"customer_id,occurred_on,kind\n{ID},2025-05-30,tip\n")
    with writing(root) as job:
        ingest_inbox(job)
        publish_queue(job, MONTH)
        publish_queue(job, MONTH)
        publish_queue(job, MONTH, campaign=Campaign("north", ("zone=North",)))
        write_case(job, gather_case(job, ID))
    return root


def test_no_byte_names_the_customer_and_later_deliveries_keep_them_out(busy, utility, tmp_path):
    root = shutil.copytree(busy, tmp_path / "workspace")
    places = {name.split("/")[0] for name in files_naming(root, ID)}
    assert places >= {
        "campaigns",
        "data",
        "inbox",
        "field.db",
        "quarantine",
        "queue",
        "reports",
    }
    others = set(queue_of(root)["customer_id"]) - {ID}
    with writing(root) as job:
        bills = len(job.dataset.readings(ALL_BUCKETS).query("customer_id != @ID"))
        receipt, path = pipeline.erase(job, ID, "asked")
        assert files_naming(root, ID, "Ximena", "Quokka") == []
        assert json.loads(path.read_text())["asked"]["reason"] == "asked"
        assert not [each for each in receipt.remains if each.startswith("The file")]

        assert set(queue_of(root)["customer_id"]) == others
        assert all(each in queue_file(root, "report.html").read_text() for each in others)
        assert len(job.dataset.readings(ALL_BUCKETS)) == bills
        assert len(pd.read_csv(next(root.glob("inbox/done/*/readings.csv")))) == bills
        with pytest.raises(MetersiftError, match="a customer has been erased"):
            reproduce_queue(job, MONTH, 1)

        helpers.deliver(utility, root / "inbox", NEXT_MONTH, first=NEXT_MONTH)
        utility["customers"].to_csv(root / "inbox" / "customers.csv", index=False)
        review = ingest_inbox(job)
        assert "erased_customer" in {f.code for each in review.deliveries for f in each.findings}
        publish_queue(job, NEXT_MONTH)
    assert files_naming(root, ID, "Ximena", "Quokka") == []


class Killed(BaseException):
    pass


@pytest.mark.parametrize("writes_before_the_kill", [1, 9, 31, 52])
def test_an_erasure_that_is_cut_off_finishes_when_repeated(
    busy, tmp_path, monkeypatch, writes_before_the_kill
):
    root, renames = shutil.copytree(busy, tmp_path / "workspace"), iter(range(10**6))
    replace = type(root).replace

    def replace_or_die(source, target):
        if next(renames) == writes_before_the_kill:
            raise Killed
        return replace(source, target)

    monkeypatch.setattr(type(root), "replace", replace_or_die)
    with pytest.raises(Killed), writing(root) as job:
        pipeline.erase(job, ID, "asked")
    with writing(root) as job:
        pipeline.erase(job, ID, "asked")
    assert files_naming(root, ID, "Ximena", "Quokka") == []
    assert len(list(root.glob("erased/*.json"))) == 1


def test_a_workspace_of_format_1_is_erased_too_and_an_unknown_id_is_refused(tmp_path):
    shutil.unpack_archive(helpers.DATA / "workspace-format-1.tar.xz", tmp_path, filter="data")
    root = tmp_path / "workspace"
    top, *others = queue_of(root)["customer_id"]
    with writing(root) as job:
        with pytest.raises(MetersiftError, match="nothing was erased"):
            pipeline.erase(job, top.lstrip("0"), "a slip")
        pipeline.erase(job, top, "asked")
        assert publish_queue(job, MONTH).model_version == 1
    assert files_naming(root, f"'{top}'", f'"{top}"', f">{top}<", f",{top},") == []
    sheets = pd.read_excel(
        root / f"queue/revisions/{MONTH}/002/queue.xlsx", None, dtype="str", engine="calamine"
    )
    assert set(others) < set(pd.concat(sheets.values())["customer_id"])
