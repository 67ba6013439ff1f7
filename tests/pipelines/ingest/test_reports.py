"""What an operator is told: by `check`, and in the report of a refusal."""

import html
import re
import shlex

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metersift.common.errors import DataRefusedError
from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.pipelines.ingest.inbox import upload_for
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.quality.bills import bill_evidence
from metersift.quality.evidence import SHEET
from metersift.settings import yaml_text
from metersift.settings.sources import Source, Upload
from metersift.store.dataset import Dataset
from tests import helpers
from tests.pipelines.ingest.files import IDS, month, write


@pytest.fixture
def check(tmp_path, capsys):
    def run(table, content, *arguments, status=0):
        path = write(tmp_path / "export", content)
        ended = helpers.invoke("--workspace", tmp_path / "none", "check", table, path, *arguments)
        output = "".join(capsys.readouterr())
        assert ended == status, output
        return output

    return run


def test_check_shows_where_the_kwh_went(check):
    twice, disputed = month("2025-01", IDS[:2]), month("2025-01", IDS[2:3], 450)
    output = check(
        "readings", pd.concat([month("2025-01"), twice, disputed, month("2025-01", [""], 7)])
    )
    for line in (
        r"In the file +19,057\.0",
        r"disagree\. +2 +750\.0",
        r"appears again\. +2 +600\.0",
        r"Bad row.* +1 +7\.0",
        r"In the months +17,700\.0",
    ):
        assert re.search(line, output), output
    assert "repeated_rows" not in output


BILL = st.tuples(
    st.sampled_from("AB"),
    st.integers(0, 3),
    st.integers(1, 2),
    st.sampled_from([100.0, 250.0, -100.0, 0.0]),
    st.booleans(),
    st.sampled_from(["import", "import", "export"]),
)


@settings(max_examples=15)
@given(st.lists(BILL, min_size=1, max_size=12))
def test_every_kwh_is_in_the_months_or_explained(bills):
    names = ["customer_id", "first", "months", "kwh", "is_estimated", "direction"]
    rows = pd.DataFrame(bills, columns=names).assign(line=2, delivery=1, **{SHEET: ""})
    rows["period_start"] = pd.Timestamp("2025-01-15") + pd.to_timedelta(30 * rows["first"], "D")
    rows["period_end"] = rows["period_start"] + pd.to_timedelta(30 * rows["months"], "D")
    energy = bill_evidence(rows, rows[:0], "customer_id", pd.Series(dtype="str")).energy
    assert energy.in_file == pytest.approx(rows["kwh"].sum(), abs=0.01)
    assert energy.in_months == pytest.approx(monthly_series(ledger_of(rows))["kwh"].sum(), abs=0.01)
    if not (rows["is_estimated"].any() or (rows["kwh"] < 0).any()):
        assert "settled" not in [each.cause.code for each in energy.left_out]


def test_the_preview_of_14_columns_keeps_names_and_values_whole(check):
    wide = {f"a_long_attribute_name_{number}": f"Some value {number}" for number in range(13)}
    output = check("customers", pd.DataFrame({"customer_id": IDS, **wide}))
    for name, value in wide.items():
        assert re.search(f"{name} +{value} +{value}", output)


def test_a_refusal_gives_verdict_remedy_examples_and_every_bad_row(operator):
    south = month("2025-03", IDS[30:], ["<b>many</b>"] * 20 + [300] * 10)
    with pytest.raises(DataRefusedError, match="as plain numbers"):
        operator.send("readings", {"North": month("2025-03", IDS[:30]), "South": south})
    (report,) = sorted(operator.job.workspace.root.glob("reports/*-bad-rows-1.csv"))
    page = report.with_name(report.name.replace("-bad-rows-1.csv", ".html")).read_text()
    text = " ".join(re.sub(r"<[^>]+>", " ", page.split("<body>")[1]).split())
    assert text.startswith("metersift Refused: nothing was stored.")
    assert "South 2 &lt;b&gt;many&lt;/b&gt;" in text
    assert "uarantined" not in text
    assert f'href="{report.name}"' in page
    assert pd.read_csv(report)[["sheet", "line"]].to_numpy().tolist() == [
        ["South", line] for line in range(2, 22)
    ]


def test_wrong_headers_get_a_report_for_every_file_at_once(newcomer):
    uploads = [
        newcomer.file("customers", pd.DataFrame({"KUNNR": IDS, "ORT": "Town"})),
        newcomer.file("readings", pd.DataFrame({"customer_id": IDS, "MENGE": 1, "TAG": 2})),
    ]
    with pytest.raises(DataRefusedError):
        ingest_files(newcomer.job, uploads)
    (report,) = newcomer.job.workspace.root.glob("reports/*.html")
    for expected in ("Refused", "<code>KUNNR</code>", "<code>MENGE</code>", "--column"):
        assert expected in report.read_text()


def test_check_writes_a_report_for_wrong_headers(check, tmp_path):
    check("readings", pd.DataFrame({"a": [1], "b": [2]}), "--report", tmp_path / "r.html", status=3)
    assert "It would be refused." in (tmp_path / "r.html").read_text()


def refused_run(operator):
    """What the terminal says, and the page."""
    with pytest.raises(DataRefusedError) as refusal:
        operator.run()
    page = max(operator.job.workspace.root.glob("reports/*.html"), key=lambda p: p.stat().st_mtime)
    return str(refusal.value), page.read_text()


def blocks_to_paste(page):
    return [html.unescape(each) for each in re.findall(r"<pre>(.*?)</pre>", page, re.DOTALL)]


@pytest.mark.parametrize(
    "bills",
    [
        month("2025-02", kwh=300_000),
        month("2025-02").assign(Status=["Paid", "It's: odd"] * 30),
    ],
    ids=["in Wh", "with an unknown status"],
)
def test_the_lines_on_the_page_cure_a_file_in_the_inbox(operator, bills):
    path = operator.drop("readings-2025-02", bills)
    _, page = refused_run(operator)
    sources = yaml_text.load(blocks_to_paste(page)[0])["sources"]
    upload = upload_for(path, {name: Source(**each) for name, each in sources.items()})
    (delivery,) = ingest_files(operator.job, [upload])
    assert set(Dataset([delivery]).rows("readings")["kwh"]) == {300}


def test_the_page_gives_the_setup_command_for_a_file_in_the_inbox(operator):
    path = operator.drop("readings of March", month("2025-03").rename(columns={"kwh": "MENGE"}))
    program, *arguments = shlex.split(blocks_to_paste(refused_run(operator)[1])[-1])
    assert program == "metersift"
    assert arguments == ["--workspace", str(operator.job.workspace.root), "setup", str(path)]


def test_a_month_sent_again_in_another_unit_is_compared_with_the_stored_one(operator):
    operator.drop("readings", month("2025-02", kwh=300_000))
    said, _ = refused_run(operator)
    assert "2025-02 as sent is 1,000 times higher than in 2025-02 as stored" in said


def test_a_cause_comes_first_with_its_effects_under_it(operator):
    operator.drop("readings", month("2025-03", [each.lstrip("0") for each in IDS]))
    said, page = refused_run(operator)
    assert said.startswith("readings.csv: [ids_lost_zeros]")
    assert "It also causes missing_zone." in said
    assert page.count("<li>") == 1
    assert "2 more that follow from it" in page


def test_an_empty_file_gets_a_page(operator):
    (operator.job.workspace / "inbox" / "readings.csv").touch()
    assert "The file is empty." in refused_run(operator)[1]


@pytest.mark.parametrize("sound_rows", [1, 300])
def test_the_example_of_too_many_cells_shows_them(operator, tmp_path, sound_rows):
    path = tmp_path / "customers.csv"
    path.write_text("id,address\n" + "00001,High St\n" * sound_rows + "00002,Mill Lane,12,rear\n")
    (delivery,) = ingest_files(
        operator.job, [Upload(path, "customers")], {"too_many_bad_rows": "x"}
    )
    (found,) = [each for each in delivery.findings if each.code == "too_many_cells"]
    assert found.examples[0].value == "00002, Mill Lane, 12, rear"
