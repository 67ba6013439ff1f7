"""The site of published outputs shows what was published, and nothing else in the workspace."""

import asyncio

import httpx
import pytest

from metersift.servers.outputs import outputs_app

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
def get(tmp_path):
    for name in (*PUBLISHED, *PRIVATE):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "reports" / "link.csv").symlink_to(tmp_path / "inbox" / "readings.csv")
    transport = httpx.ASGITransport(outputs_app(tmp_path.resolve(), ["localhost"]))

    def get(path, host="localhost"):
        client = httpx.AsyncClient(transport=transport, follow_redirects=True)
        return asyncio.run(client.get(f"http://{host}/{path.replace('#', '%23')}"))

    return get


@pytest.mark.parametrize("series", ["queue", "campaigns/Norte 1"])
def test_a_link_opens_the_revision_that_it_was_made_for(get, tmp_path, series):
    for folder, text in (("revisions/2025-06/001", "first"), ("2025-06", "second")):
        (tmp_path / series / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / series / folder / "report.html").write_text(text)
    opened = [get(f"{series}/2025-06/report.html?revision={n}").text for n in (1, 2)]
    assert opened == ["first", "second"]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_file_is_served(get, name):
    assert get(name).text == name


@pytest.mark.parametrize(
    "name",
    [
        *PRIVATE,
        "data/",
        "reports/link.csv",
        "queue/%2e%2e/inbox/readings.csv",
        "queue/%00",
        "x" * 300,
    ],
)
def test_nothing_else_is_served(get, name):
    assert get(name).status_code == 404


def test_a_folder_lists_only_what_it_would_serve(get):
    month = get("queue/2025-06").text
    assert 'href="./report.html"' in month
    assert "manifest" not in month
    assert "_entries" not in month
    assert 'href="./a%C3%B1o%20%231/"' in get("campaigns/").text
    assert 'href="./inbox/"' not in get("").text


def test_another_host_name_is_refused(get):
    assert get(PUBLISHED[0], host="rebound.example.org").status_code == 400
