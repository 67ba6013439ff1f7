"""After an erasure, no byte of the workspace names the customer, however it is packed."""

import json
import re
import shutil

import pandas as pd
import pytest

from metersift.common.errors import MetersiftError
from metersift.fieldwork.campaigns import Campaign
from metersift.pipelines.erase import pipeline
from metersift.pipelines.ingest.pipeline import ingest_inbox
from metersift.pipelines.job import reading, writing
from metersift.pipelines.losses import report_losses
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.pipelines.results.case import gather_case, write_case
from metersift.pipelines.status import status_of
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, queue_file, queue_of
from tests.pipelines.erase.support import files_naming

ID, NAME, STREET = "ZX-90210-K", "Ximena Ñandú O'Quill", "77 Quokka Lane"
SETTINGS = """
ingest: {settle_seconds: 0}
queue: {capacity: 30, must_visit: [tip]}
field: {crews: 2, visits_per_day: 8, depot: [-31.4, -64.2]}
"""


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
        few = pd.concat([rows["customers"].head(20), rows["customers"].query("name == @NAME")])
        where = [f"{column}={each}" for column in ("customer_id", "name") for each in few[column]]
        publish_queue(job, MONTH, campaign=Campaign("few", tuple(where)))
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
        with pytest.raises(MetersiftError, match="The reason names the customer"):
            pipeline.erase(job, ID, f"{NAME.upper()} asked")
        receipt, path = pipeline.erase(job, ID, "asked")
        assert files_naming(root, ID, "Ximena", "Quokka") == []
        assert json.loads(path.read_text())["finished_at"]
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


def kill(*_):
    raise Killed


@pytest.mark.parametrize("step", [*pipeline._STEPS, "the receipt"])
def test_the_next_command_finishes_an_erasure_that_was_cut_off(busy, tmp_path, monkeypatch, step):
    """The kill comes once the step has moved one file into place, or else at its end."""
    root = shutil.copytree(busy, tmp_path / "workspace")
    replace, work = type(root).replace, pipeline._STEPS.get(step, kill)
    with monkeypatch.context() as patch:

        def cut_off(*arguments):
            patch.setattr(type(root), "replace", lambda *paths: kill(replace(*paths)))
            kill(work(*arguments))

        patch.setitem(pipeline._STEPS, step, cut_off)
        with writing(root) as job, pytest.raises(Killed):
            pipeline.erase(job, ID, "asked")
        (root / ".unfinished").touch()
    assert "Erasure 1 is unfinished" in status_of(job).problems[-1]

    assert "Erasure" not in str(status_of(reading(root)).problems)
    assert files_naming(root, ID, "Ximena", "Quokka") == []
    assert len(list(root.glob("erased/*.json"))) == 1
    report_losses(job, MONTH, tmp_path / "losses")
    before = queue_file(busy, "losses/balance.csv").read_text()
    assert (tmp_path / "losses" / "balance.csv").read_text() == before


def test_an_erasure_that_cannot_finish_says_so_and_stops_no_other_work(busy, tmp_path):
    root = shutil.copytree(busy, tmp_path / "workspace")
    (root / "mine.parquet").write_text("cut short")
    with pytest.raises(MetersiftError, match=r"mine\.parquet is damaged"), writing(root) as job:
        pipeline.erase(job, ID, "asked")
    with writing(root) as job:
        assert "Erasure 1 is unfinished" in status_of(job).problems[-1]
    (root / "mine.parquet").unlink()
    with writing(root):
        assert files_naming(root, ID, "Ximena", "Quokka") == []


def test_a_short_id_and_a_shared_name_harm_nobody_else(new_job):
    tables, root = dict(helpers.simulated(400)), new_job.workspace.root
    tables = {name: tables[name].copy() for name in ("customers", "readings")}
    for rows in tables.values():
        rows["customer_id"] = rows["customer_id"].str.lstrip("0")
    tables["customers"] = tables["customers"].assign(name=NAME, address=STREET, zone="12")
    (root / "metersift.yaml").write_text(SETTINGS)
    for name, rows in tables.items():
        rows.to_csv(root / "inbox" / f"{name}.csv", index=False)
    with (root / "inbox" / "readings.csv").open("a") as file:
        file.write("12,M1,not a date,nor this,5\n13,12,not a date,nor this,12\n")
    new_job.settings = new_job.settings.changed({"ingest": {"settle_seconds": 0}})
    ingest_inbox(new_job)
    publish_queue(new_job, NEXT_MONTH, campaign=Campaign("all", ("zone=12", f"name={NAME}")))
    folder = root / "campaigns" / "all" / str(NEXT_MONTH)
    listed = pd.read_csv(folder / "queue.csv").query("customer_id != 12")
    records = new_job.dataset.customers(ALL_BUCKETS).query("customer_id != '12'")

    pipeline.erase(new_job, "12", "request 12")
    assert pd.read_csv(folder / "queue.csv").equals(listed.reset_index(drop=True))
    assert new_job.dataset.customers(ALL_BUCKETS).equals(records.reset_index(drop=True))
    assert json.loads((folder / "manifest.json").read_text())["where"] == [
        "zone=12",
        f"name={NAME}",
    ]
    assert pd.read_csv(next(root.glob("quarantine/*")))["1: customer_id"].tolist() == [13]


def with_the_largest_misfiled(tables):
    """Under the transformer that is nearest to their own."""
    customers = tables["customers"].copy()
    largest = tables["readings"].groupby("customer_id")["kwh"].sum().idxmax()
    is_theirs = customers["customer_id"] == largest
    sites = customers.groupby("transformer")[["latitude", "longitude"]].mean()
    away = ((sites - sites.loc[customers.loc[is_theirs, "transformer"].item()]) ** 2).sum(axis=1)
    customers.loc[is_theirs, "transformer"] = away.nsmallest(2).index[1]
    return tables | {"customers": customers}


def test_a_queues_losses_page_loses_that_suspect_alone(new_job, tables):
    tables = with_the_largest_misfiled(tables)
    network = {name: tables[name] for name in ("network", "supply")}
    helpers.ingest(new_job, helpers.delivered(tables, MONTH) | network)
    publish_queue(new_job, MONTH)
    page = queue_file(new_job.workspace, "losses/report.html")
    first, *others = re.findall(r"<li><b>(\d+)</b>", page.read_text())
    misfiled = pd.read_csv(page.with_name("misfiled.csv"), dtype="str").dropna().iloc[0]
    report_losses(new_job, MONTH, new_job.workspace / "reports" / f"losses-{MONTH}")
    for each in (first, misfiled["customer_id"]):
        pipeline.erase(new_job, each, "asked")
        assert files_naming(new_job.workspace.root, each) == []
    others = [each for each in others if each != misfiled["customer_id"]]
    assert re.findall(r"<li><b>(\d+)</b>", page.read_text()) == others

    report_losses(new_job, MONTH, again := new_job.workspace / "again")
    nameless = pd.read_csv(again / "misfiled.csv", dtype="str").query("customer_id.isna()")
    assert misfiled.tolist()[1:] in nameless.iloc[:, 1:].to_numpy().tolist()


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
