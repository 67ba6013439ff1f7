"""The app offers what was published, and nothing else in the workspace."""

import pytest

PUBLISHED = [
    "queue/2025-06/report.html",
    "queue/2025-06/queue.xlsx",
    "queue/revisions/2025-06/001/queue.csv",
    "campaigns/año #1/2025-06/queue.csv",
    "reports/ingest-1.html",
]
PRIVATE = [
    "metersift.yaml",
    "data/readings/000001/part.parquet",
    "inbox/readings.csv",
    "quarantine/000001.csv",
    "queue/2025-06/manifest.json",
    "queue/2025-06/_entries.parquet",
    "queue/.ready-2025-07/queue.csv",
]


@pytest.fixture
def workspace(bare):
    for name in (*PUBLISHED, *PRIVATE):
        (bare / name).parent.mkdir(parents=True, exist_ok=True)
        (bare / name).write_text(name if name != "metersift.yaml" else "")
    (bare / "reports" / "link.csv").symlink_to(bare / "inbox" / "readings.csv")
    return bare


@pytest.fixture
def get(client_of):
    client = client_of("olga")
    return lambda path: client.get(f"/{path.replace('#', '%23')}", follow_redirects=True)


@pytest.mark.parametrize("series", ["queue", "campaigns/Norte 1"])
def test_a_link_opens_the_revision_that_it_was_made_for(get, workspace, series):
    for folder, text in (("revisions/2025-06/001", "first"), ("2025-06", "second")):
        (workspace / series / folder).mkdir(parents=True, exist_ok=True)
        (workspace / series / folder / "report.html").write_text(text)
    opened = [get(f"{series}/2025-06/report.html?revision={n}").text for n in (1, 2)]
    assert opened == ["first", "second"]


def test_a_published_file_is_served(get):
    assert [get(name).text for name in PUBLISHED] == PUBLISHED


def test_nothing_else_is_served(get):
    others = ["data/", "reports/link.csv", "queue/%2e%2e/inbox/readings.csv", "queue/%2e%2e/"]
    for name in (*PRIVATE, *others, "queue/%00", "queue/" + "x" * 300):
        assert get(name).status_code == 404, name


def test_a_folder_lists_only_what_it_would_serve(get):
    month = get("queue/2025-06").text
    assert 'href="./report.html"' in month
    assert "manifest" not in month
    assert "_entries" not in month
    assert 'href="./a%C3%B1o%20%231/"' in get("campaigns/").text


def test_refused_rows_with_their_files_other_columns_are_for_admins_alone(workspace, client_of):
    name = "ingest-1-bad-rows-1.csv"
    (workspace / "reports" / name).write_text("customer_id,bank_account")
    office, admin = client_of("olga"), client_of("ada")
    for address in (f"/reports/{name}", f"/queue/%2e%2e/reports/{name}"):
        assert office.get(address).status_code == 403
    assert name not in office.get("/reports/").text
    assert "bank_account" in admin.get(f"/reports/{name}").text
