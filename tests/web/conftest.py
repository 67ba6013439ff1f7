import shutil
import socket
import threading

import pytest
from argon2 import PasswordHasher
from axe_playwright_python.sync_playwright import Axe
from flask.testing import FlaskClient

from metersift.pipelines import users
from metersift.pipelines.job import reading, writing
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.web.app import create_app, server_of
from tests import helpers
from tests.reports.conftest import browser  # noqa: F401

USERS = {
    "ada": ("admin", None),
    "olga": ("office", None),
    "crew1": ("crew", 1),
    "crew2": ("crew", 2),
}
PASSWORD = "a long password"
QUICK_HASH = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)
CREWS = "field: {crews: 2, visits_per_day: 10, depot: [-31.4, -64.2]}\ncase: {currency: ARS}\n"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "live" in item.fixturenames:
            item.add_marker("servers")


@pytest.fixture(scope="session")
def served_original(original, tmp_path_factory):
    """The first month's workspace, with its 60 visits routed for two crews, and with `USERS`."""
    root = shutil.copytree(original, tmp_path_factory.mktemp("served") / "workspace")
    with (root / "metersift.yaml").open("a") as settings:
        settings.write(CREWS)
    with writing(root) as job:
        publish_queue(job, helpers.MONTH)
        add_users(job)
    return root


def add_users(job):
    for name, (role, crew) in USERS.items():
        invited = users.invited_by(job, users.add_user(job, name, role, crew))
        users.set_password(job, invited, QUICK_HASH)


@pytest.fixture
def bare(tmp_path):
    """A workspace with `USERS` and no data."""
    add_users(reading(tmp_path / "bare", create=True))
    return tmp_path / "bare"


@pytest.fixture
def workspace(served_original, tmp_path):
    return shutil.copytree(served_original, tmp_path / "served")


@pytest.fixture
def reader(workspace):
    """A job that holds no lock, to look at what the app did."""
    return reading(workspace)


@pytest.fixture
def app(workspace):
    return create_app(workspace)


class Client(FlaskClient):
    """Sends its session's CSRF token with every request, once it has one."""

    def sign_in(self, name, password=PASSWORD):
        self.take_token("/login")
        return self.post("/login", data={"username": name, "password": password})

    def take_token(self, address):
        token = self.get(address).text.split('name="csrf_token" value="')[1].split('"')[0]
        self.environ_base["HTTP_X_CSRFTOKEN"] = token


@pytest.fixture
def client_of(app):
    """Gives a client that is signed in as one of `USERS`, or with no name, as nobody."""
    app.test_client_class = Client

    def signed_in(name=None):
        client = app.test_client()
        if name:
            assert client.sign_in(name).status_code == 302
        return client

    return signed_in


@pytest.fixture
def live(app):
    """The address of the app on waitress, in this process."""
    listener = socket.create_server(("127.0.0.1", 0))
    server = server_of(app, listener)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    server.task_dispatcher.shutdown()
    # The loop ends when its last socket is closed, which only its own thread may do.
    server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))
    thread.join()


@pytest.fixture
def page_of(browser, live):  # noqa: F811
    """Gives a Chromium page, signed in through the form, where `goto("/board/")` works.

    The test fails if a script does, or if the page asks another host for anything.
    """
    contexts, faults = [], []

    def signed_in(name=None, width=1280, **options):
        size = {"width": width, "height": 800}
        contexts.append(browser.new_context(base_url=live, viewport=size, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: live in asked.url or faults.append(asked.url))
        if name:
            page.goto("/login")
            page.fill("[name=username]", name)
            page.fill("[name=password]", PASSWORD)
            with page.expect_navigation():
                page.keyboard.press("Enter")
        return page

    yield signed_in
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def violations():
    """Gives what axe finds wrong with a page as it stands."""
    axe = Axe()

    def of(page):
        found = axe.run(page).response["violations"]
        return [(each["id"], node["html"]) for each in found for node in each["nodes"]]

    return of
