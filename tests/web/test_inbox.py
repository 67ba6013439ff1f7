import io

import pytest

from metersift.ledger import frames
from metersift.pipelines.office import inbox


@pytest.fixture
def workspace(bare):
    return bare


def test_an_upload_waits_in_the_inbox_and_its_findings_can_be_read(page_of, reader, violations):
    page, text = page_of("olga"), b"customer_id,month,kwh\n1,2025-01,many\n2,2025-01,5\n"
    page.goto("/inbox/")
    file = {"name": "Energía enero.csv", "mimeType": "text/csv", "buffer": text}
    page.get_by_label("Files").set_input_files(file)
    page.get_by_label("What they hold").select_option("Bills")
    page.request.get("/?language=es")
    page.get_by_role("button", name="Upload and check").click()
    page.goto("/inbox/?language=en")
    page.get_by_text("would refuse these files").wait_for(timeout=300_000)
    path = reader.workspace / "inbox" / "readings" / "Energía enero.csv"
    assert path.read_bytes() == text
    assert violations(page) == []
    page.get_by_role("link", name="Read the findings").click()
    page.get_by_text(
        "Lo más frecuente: [not_a_number] Fila errónea: 'kwh' no es un número."
    ).wait_for()
    page.get_by_text("Adónde fueron los kWh").wait_for()
    assert violations(page) == []
    page.goto("/inbox/")
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    page.get_by_text("Nothing is waiting.").wait_for()
    assert not path.exists()
    assert list(frames.events(reader.ledger)["by"][-2:]) == ["olga", "olga"]


def test_the_form_fits_a_phone_and_refuses_too_large_an_upload(page_of, monkeypatch):
    monkeypatch.setattr("metersift.web.inbox.UPLOAD_MB", 0.001)
    page = page_of("olga", width=360)
    page.goto("/inbox/")
    files = page.get_by_label("Files")
    assert files.bounding_box()["width"] < page.locator("section").first.bounding_box()["width"]
    for size, refusal in ((1001, "That is too large to send."), (1000, "")):
        files.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"1" * size})
        assert files.evaluate("input => input.validationMessage") == refusal


@pytest.mark.parametrize(
    "name",
    [
        "../readings.csv",
        "..",
        ".readings.csv",
        "readings.part",
        "readings\t",
        "x.csv",
        "readings" * 40,
    ],
)
def test_a_name_that_a_run_would_not_take_is_refused(client_of, workspace, name):
    form = {"files": (io.BytesIO(b"1"), name)}
    answer = client_of("olga").post("/inbox/", data=form, follow_redirects=True)
    assert 'class="notice" role="alert"' in answer.text
    assert not [path for path in workspace.rglob("*") if "readings" in path.name]
    assert not list((workspace / "inbox").iterdir())


def test_a_waiting_file_is_never_replaced_and_no_other_file_is_deleted(reader):
    inbox.put_in(reader, "readings.csv", "", io.BytesIO(b"first"), "olga")
    with pytest.raises(inbox.UsageError, match="already waiting"):
        inbox.put_in(reader, "readings.csv", "", io.BytesIO(b"second"), "olga")
    inbox.take_out(reader, "../metersift.yaml", "olga")
    assert (reader.workspace / "inbox" / "readings.csv").read_text() == "first"
    assert (reader.workspace / "metersift.yaml").exists()
