"""Logs, Prefect, MLflow and alerts never get a customer's details."""

import shutil
import sqlite3
import uuid
from contextlib import closing

import pytest

from metersift.migrations import upgraded
from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import MONTH, wait_until
from tests.pipelines.erase.support import files_naming
from tests.servers.support import webhook

ID, NAME = "QZ-", "Quillon "
WORDS = (ID, ID.lower(), NAME.strip(), NAME.strip().lower(), "Wombat")


@pytest.fixture
def prefects_file(prefect_server, tmp_path_factory):
    (path,) = tmp_path_factory.getbasetemp().glob("prefect[0-9]/prefect/prefect.db")
    return path


def rows_in(path):
    with closing(sqlite3.connect(path)) as database:
        return "\n".join(database.iterdump())


def test_real_runs_leave_no_id_name_or_address(tmp_path, metersift, monkeypatch, prefects_file):
    root = Workspace.open_or_create(tmp_path / "workspace").root
    helpers.settle(root)
    rows = helpers.delivered(helpers.simulated(3000), MONTH)
    rows = {name: each.assign(customer_id=ID + each["customer_id"]) for name, each in rows.items()}
    ids = rows["customers"]["customer_id"]
    rows["customers"] = rows["customers"].assign(name=NAME + ids, address="Wombat Way " + ids)
    rows["readings"].iloc[-1, 0] = f"{ID}unknown"
    rows["readings"]["direction"] = ["import"] * (len(rows["readings"]) - 1) + [f"{NAME}called"]
    rows["inspections"].iloc[-1, 0] = f"{ID}stranger"
    for name, each in rows.items():
        each.to_parquet(root / "inbox" / f"{name}.parquet")
    headless, wordy = tmp_path / "headless.csv", tmp_path / "wordy.csv"
    headless.write_text(f"{ids[0]},{NAME}Ames,Wombat Way\n{ids[1]},{NAME}Bell,Wombat Way\n")
    wordy.write_text(f"customer_id,inspected_on,outcome\n{ids[0]},2025-06-04,{NAME}shouted\n")

    with webhook() as alerts:
        monkeypatch.setenv("METERSIFT_NOTIFY__WEBHOOK_URL", alerts.url)
        metersift(root, "run")
        metersift(root, "--set", "queue.capacity=40", "score")
        metersift(
            root, "score", "--campaign", "few", *(f"--where=customer_id={i}" for i in ids[:20])
        )
        refusals = [
            metersift(
                root, "score", "--campaign", "few", "--where", f"name={NAME}{ids[8]}", status=2
            ),
            metersift(
                root, "score", "--campaign", "none", "--where", f"name={NAME}Nobody", status=2
            ),
            metersift(root, "ingest", "--customers", headless, status=3),
            metersift(root, "ingest", "--inspections", wordy, status=3),
        ]

        def look_up_a_customer(*_):
            return {}[ids[9]]

        monkeypatch.setattr(
            "metersift.flows.score.publish_queue", lambda job, *_: job.step(look_up_a_customer)
        )
        with pytest.raises(KeyError, match=ids[9]):
            metersift(root, "score")
    assert all(any(word in each for word in WORDS) for each in refusals)

    wait_until(lambda: "StepFailedError: An unforeseen KeyError" in rows_in(prefects_file))
    assert "Data refused" in alerts.subjects
    for told in (rows_in(prefects_file), str(alerts)):
        assert [line for line in told.splitlines() if any(w in line for w in WORDS)] == []
    assert "headless.csv: [missing_column]" in rows_in(prefects_file)
    holders = {name.split("/")[0] for name in files_naming(root, *WORDS)}
    assert holders == {"campaigns", "data", "field.db", "inbox", "quarantine", "queue", "reports"}
    assert not [name for name in files_naming(root / "data", *WORDS) if name.endswith(".json")]


def test_conditions_typed_into_prefects_form_are_taken_back(workspace, prefect_server, monkeypatch):
    from prefect import get_client
    from prefect.flow_engine import run_flow

    from metersift.flows.campaign import campaign

    monkeypatch.setenv("PREFECT__RUNTIME__DEPLOYMENT__ID", str(uuid.uuid4()))
    typed = {"name": "x", "where": ["zone=North", "name=Nobody"], "workspace": str(workspace)}
    with get_client(sync_client=True) as client:
        run = client.create_flow_run(campaign, parameters=typed)
        state = run_flow(campaign, run, typed, return_type="state")
        assert client.read_flow_run(run.id).parameters["where"] == [
            "zone=North",
            "name=(not shown)",
        ]
    assert state.message.startswith("No customer has name=(not shown), so no campaign")


def test_the_conversion_drops_what_earlier_releases_logged(tmp_path, prefects_file, metersift):
    shutil.unpack_archive(helpers.DATA / "workspace-format-2.tar.xz", tmp_path, filter="data")
    metersift(Workspace.open_or_create(tmp_path / "other").root, "score", status=1)
    root = tmp_path / "workspace"
    for folder in ("logs", "prefect"):
        (root / folder).mkdir(exist_ok=True)
    for name in ("runner.log", "metersift.log.1"):
        (root / "logs" / name).write_text(f"Such as: {ID}1.\n")
    with closing(sqlite3.connect(root / "prefect" / "prefect.db")) as old:
        with closing(sqlite3.connect(prefects_file)) as real:
            real.backup(old)
        with old:
            for table in ("log", "flow_run_state"):
                assert old.execute(f"UPDATE {table} SET message = 'Such as: {ID}1'").rowcount
            where = f"""'{{"where": ["customer_id={ID}1"]}}'"""
            runs = old.execute(f"UPDATE flow_run SET parameters = {where}").rowcount
        assert files_naming(root / "prefect", ID)
        upgraded(root)
        assert files_naming(root, ID) == []
        assert old.execute("SELECT count(*) FROM flow_run").fetchone() == (runs,)
