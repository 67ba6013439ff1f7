from metersift.store.runs import RunRecord, record_run
from metersift.store.workspace import Workspace


def test_the_home_page_says_what_needs_attention_and_brings_results_up_to_date(client_of, reader):
    office = client_of("olga")
    assert "The last run" not in office.get("/").text
    record_run(reader.workspace, RunRecord(command="run", state="refused", message="<Half> came."))
    text = office.get("/").text
    for sentence in ("The last run refused its data.", "&lt;Half&gt; came.", "is overdue."):
        assert sentence in text
    results = office.post("/results").location
    assert office.get(results).status_code == 200
    assert results not in text
    assert results in office.get("/").text


def test_a_run_under_way_is_shown_with_no_try_at_its_lock(client_of, reader, monkeypatch):
    record_run(reader.workspace, RunRecord(command="run", state="running"))
    monkeypatch.delattr(Workspace, "is_held")
    assert "UTC, and has not ended." in client_of("olga").get("/").text
