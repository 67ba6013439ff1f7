import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pandas as pd
import pytest

from metersift.common.errors import UsageError
from metersift.pipelines.status import month_due
from metersift.settings import load_settings
from tests.helpers import DATA, MONTH

HEAVY = {"pandas", "numpy", "prefect", "mlflow", "sklearn", "great_expectations"}


@pytest.mark.parametrize("command", ["--help", "status"])
def test_quick_commands_import_nothing_heavy(command, original):
    program = [sys.executable, "-X", "importtime", "-m", "metersift"]
    arguments = [*program, "--workspace", original, command]
    done = subprocess.run(arguments, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "champion" in done.stdout
    assert "typer" in imported
    assert not HEAVY & imported


def test_settings_layer_file_then_environment_then_option(tmp_path, monkeypatch):
    (tmp_path / "metersift.yaml").write_text("queue: {capacity: 1, reserve: 1, seed: 1}\ntrain:\n")
    monkeypatch.setenv("METERSIFT_QUEUE__RESERVE", "2")
    monkeypatch.setenv("METERSIFT_QUEUE__SEED", "2")
    queue = load_settings(tmp_path, ["queue.seed=3"]).queue
    assert (queue.capacity, queue.reserve, queue.seed, queue.rank_by) == (1, 2, 3, "value")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("queue.capasity=5", "Did you mean 'queue.capacity'"),
        ("sources.sap.shet=A", "Did you mean 'sources.sap.sheet'"),
        ("queue.language=es", "Did you mean 'language'"),
        ("queue.capacity=-1", "'queue.capacity' cannot be '-1'"),
        ("schedule.cron=monthly", "not a cron schedule"),
        ("schedule.timezone=Mars", "not a time zone"),
        ("capacity", "key=value"),
    ],
)
def test_a_wrong_setting_says_why(override, message):
    with pytest.raises(UsageError, match=message):
        load_settings(None, [override])


def test_the_settings_file_that_init_writes_is_the_defaults_once_uncommented(metersift, tmp_path):
    metersift(tmp_path, "init")
    lines = (tmp_path / "metersift.yaml").read_text().splitlines()[1:]
    (tmp_path / "metersift.yaml").write_text("\n".join(line.removeprefix("# ") for line in lines))
    assert "capacity: 200" in (tmp_path / "metersift.yaml").read_text()
    assert load_settings(tmp_path) == load_settings()


def test_check_needs_no_workspace_and_writes_the_series(metersift, tmp_path):
    file = DATA / "cases" / "spanish-spreadsheet.csv"
    outputs = ("--out", tmp_path / "out.csv", "--report", tmp_path / "report.html")
    output = metersift(tmp_path / "none", "check", "readings", file, *outputs)
    assert "decimal comma" in output
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "0015,2025-01,850.0,17"
    assert "Fecha desde" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "none").exists()


def test_a_named_source_is_found_by_its_file_pattern(metersift, tmp_path):
    (tmp_path / "metersift.yaml").write_text(
        "sources:\n  sap: {files: 'ZF*', columns: {customer_id: KUNNR}, unit: MWh}"
    )
    (tmp_path / "zf1.csv").write_text("KUNNR,month,use\nA,2025-01,2\n")
    assert "2,000.0" in metersift(tmp_path, "check", "readings", tmp_path / "zf1.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "--month", "March"], "YYYY-MM"),
        (["train", "--recipe", "nagi"], "Did you mean 'nagi200"),
        (["ingest", "--readings", "absent.csv"], "There is no file"),
        (["ingest", "--readings", __file__, "--override", "unit_shift"], "needs a reason"),
        (["score", "--reproduce", "--model-version", 1], "not go with --model-version"),
        (["score", "--revision", 1, "--capacity", 5], "not go with --capacity"),
        (["run", "--month", MONTH, "--reproduce", "--retrain"], "not go with --retrain"),
        (["withdraw", "77"], "no delivery '77'"),
        (["demo"], "holds data"),
    ],
)
def test_wrong_usage_exits_2(metersift, original, arguments, message):
    assert message in metersift(original, *arguments, status=2)


def test_status_reports_an_overdue_queue(metersift, original, settings):
    state = json.loads(metersift(original, "status", "--json", status=1))
    assert (state["champion"], state["queue"]["month"], state["latest_month"]) == (
        1,
        str(MONTH),
        str(MONTH),
    )
    assert ["overdue" in problem for problem in state["problems"]] == [True]
    due = [month_due(settings.schedule, datetime(2025, 7, day, tzinfo=UTC)) for day in (5, 6)]
    assert due == [MONTH, MONTH.shifted(1)]


def test_a_librarys_warning_is_not_hidden():
    program = "from metersift.cli import main; import warnings\n"
    program += "main.app = lambda **_: warnings.warn('overflow', RuntimeWarning); main.main()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "RuntimeWarning: overflow" in done.stderr


def test_simulate_writes_the_tables_and_the_truth(metersift, tmp_path):
    size = ("--customers", 40, "--months", 12, "--end", "2024-12")
    metersift(tmp_path, "simulate", *size, "--out", tmp_path)
    assert len(pd.read_parquet(tmp_path / "truth.parquet")) == 40
    read_on = pd.to_datetime(pd.read_parquet(tmp_path / "readings.parquet")["period_end"])
    assert set(read_on.dt.strftime("%Y-%m")) == {f"2024-{month:02d}" for month in range(1, 13)}


@pytest.mark.parametrize(("encoding", "shown"), [("ascii", r"Ca\xf1ada"), ("cp1252", "Cañada")])
def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path, encoding, shown):
    file = tmp_path / "customers.csv"
    file.write_text("customer_id,zone\n1,Cañada\n2,Łąka\n", encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "metersift", "--workspace", tmp_path, "check", "customers", file],
        env=os.environ | {"PYTHONIOENCODING": encoding},
        capture_output=True,
        encoding=encoding,
    )
    assert done.returncode == 0, done.stderr
    assert shown in done.stdout
    assert r"\u0141\u0105ka" in done.stdout
