import os
import re
import shutil
import ssl
import subprocess
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from metersift.ledger import frames
from metersift.pipelines import users
from metersift.store.files import now
from metersift.web import logins
from tests import helpers
from tests.web.conftest import PASSWORD

AS_SCRIPT = {"Accept": "application/json"}
CADDYFILE = Path(__file__).parents[2] / "docker" / "Caddyfile"


@pytest.fixture
def workspace(bare):
    return bare


@pytest.fixture
def command(workspace, capsys):
    def run(*arguments, status=0):
        assert helpers.invoke("--workspace", workspace, "users", *arguments) == status
        return "".join(capsys.readouterr())

    return run


def link_in(text):
    return re.search(r"http://127.0.0.1:4300(/welcome/[\w-]+)", text)[1]


def choose(client, link, password="another password", **form):
    client.take_token("/login")
    return client.post(link, data={"password": password, "again": password} | form)


def who(client):
    answer = client.get("/session", headers=AS_SCRIPT)
    return answer.json.get("name", answer.status_code)


def test_a_new_user_chooses_a_password_through_a_link_that_works_once(command, client_of):
    link, client = link_in(command("add", "Núria", "--role", "crew", "--crew", 3)), client_of()
    assert re.search(r"núria +crew +3 +not yet", command("list"))
    assert client.get(link).status_code == 200
    assert "at least 10" in choose(client, link, "short").text
    assert "passwords differ" in choose(client, link, again="something else").text
    assert choose(client, link).location == "/"
    assert client.get("/session").json["crew"] == "3"
    assert choose(client_of(), link, "a third password").status_code == 410
    assert client_of().sign_in(" NÚRIA", "another password").status_code == 302


def test_a_link_expires(command, client_of, monkeypatch):
    link, later = link_in(command("reset", "olga")), now() + timedelta(days=7, minutes=1)
    monkeypatch.setattr(users, "now", lambda: later)
    assert client_of().get(link).status_code == 410


def test_a_wrong_user_is_refused_with_its_cause(command):
    assert "already a user" in command("add", "OLGA", "--role", "admin", status=2)
    assert "crew's number" in command("add", "x", "--role", "crew", status=2)
    assert "crew's number" in command("add", "x", "--role", "office", "--crew", 1, status=2)
    assert "no spaces" in command("add", "a b", "--role", "office", status=2)
    assert "no user" in command("remove", "nobody", status=2)


def test_removing_or_resetting_a_user_ends_their_sessions_at_once(command, client_of):
    olga, crew = client_of("olga"), client_of("crew1")
    assert (who(olga), who(crew)) == ("olga", "crew1")
    command("remove", "olga")
    command("reset", "crew1")
    choose(client_of(), link_in(command("add", "olga", "--role", "office")))
    assert (who(olga), who(crew)) == (401, 401)
    assert client_of().sign_in("crew1").status_code == 200


def test_an_admins_changes_to_users_are_in_the_events_without_secrets(client_of, reader):
    admin = client_of("ada")
    added = admin.post("/users/", data={"action": "add", "name": "pia", "role": "office"})
    for name in ("pia", "ada"):
        admin.post("/users/", data={"action": "remove", "name": name})
    assert who(admin) == "ada"
    events = frames.events(reader.ledger).tail(2)
    assert list(events["by"]) == ["ada", "ada"]
    assert ["added" in events["changes"].iloc[0], "removed" in events["changes"].iloc[1]] == [1, 1]
    token = link_in(added.text).rpartition("/")[2]
    assert token.encode() not in (reader.workspace / "field.db").read_bytes()


def test_the_first_admins_link_works_once_and_only_while_there_is_none(app, command, client_of):
    app.config["FIRST_ADMIN_TOKEN"], first = "printed", client_of()
    assert choose(first, "/welcome/printed", username="eve").status_code == 410
    command("remove", "ada")
    assert choose(first, "/welcome/guessed", username="eve").status_code == 410
    assert choose(first, "/welcome/printed", username="olga").status_code == 400
    choose(first, "/welcome/printed", username="Root")
    assert first.get("/session").json["role"] == "admin"
    command("remove", "root")
    assert choose(client_of(), "/welcome/printed", username="eve").status_code == 410


def test_failed_logins_are_limited_by_name_and_by_address(client_of, command, monkeypatch):
    monkeypatch.setattr(logins, "TRIES_AN_ADDRESS", logins.TRIES_A_NAME + 2)
    client = client_of()
    for _ in range(logins.TRIES_A_NAME):
        client_of("crew1")
        assert "password is wrong" in client.sign_in("olga", "not the password").text
    assert client.sign_in("Olga").status_code == 429
    choose(client_of(), link_in(command("reset", "olga")), PASSWORD)
    assert who(client_of("olga")) == "olga"
    for name in ("nobody", "nul\0"):
        assert "password is wrong" in client.sign_in(name).text
    assert client.sign_in("ada").status_code == 429
    client.environ_base["REMOTE_ADDR"] = "192.0.2.1"
    assert client.sign_in("ada").status_code == 302


def test_the_cookie_is_kept_from_scripts_and_from_other_sites(client_of):
    cookie = client_of("crew1").get_cookie("metersift-4300")
    assert (cookie.http_only, cookie.same_site, cookie.secure) == (True, "Lax", False)
    assert cookie.expires


def test_signing_in_goes_on_only_to_the_apps_own_pages(client_of):
    for wanted, reached in (("/cases/?list=overdue",) * 2, ("https://example.org/", "/")):
        client = client_of()
        client.take_token("/login")
        form = {"username": "olga", "password": PASSWORD, "next": wanted}
        answer = client.post("/login", data=form)
        assert answer.location in (reached, None)
        assert who(client) == ("olga" if answer.location else 401)


@pytest.fixture
def public(workspace):
    """The address at which caddy will offer the app. Ask for it before `live`."""
    if not shutil.which("caddy"):
        pytest.skip("Caddy is not installed")
    address = f"https://localhost:{helpers.free_port()}"
    (workspace / "metersift.yaml").write_text(f"serve: {{outputs_url: '{address}'}}")
    return address


def test_behind_the_documented_proxy_a_login_works_over_tls(public, live, tmp_path):
    # These keep caddy on loopback, and its certificates out of the system's store.
    local = "admin off\ndefault_bind 127.0.0.1\nskip_install_trust\nauto_https disable_redirects"
    (tmp_path / "Caddyfile").write_text(CADDYFILE.read_text().replace("admin off", local))
    folders = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(tmp_path))
    variables = os.environ | folders | {"APP_URL": public, "APP_PORT": live.rpartition(":")[2]}
    with subprocess.Popen(["caddy", "run"], cwd=tmp_path, env=variables) as caddy:
        try:
            helpers.wait_until(lambda: list(tmp_path.rglob("localhost.json")), seconds=60)
            trust = ssl.create_default_context(cafile=next(tmp_path.rglob("root.crt")))
            with httpx.Client(base_url=public, verify=trust, trust_env=False) as client:
                page = helpers.wait_until(lambda: answer_or_none(client, "/login"), seconds=60)
                token = re.search(r'name="csrf_token" value="(.*?)"', page.text)[1]
                form = {"username": "olga", "password": PASSWORD, "csrf_token": token}
                foreign = client.post("/login", data=form, headers={"Referer": "https://a.example"})
                answer = client.post("/login", data=form, headers={"Referer": f"{public}/login"})
                assert (foreign.status_code, answer.status_code) == (400, 302)
                assert "; Secure" in answer.headers["Set-Cookie"]
                assert client.get("/cases").headers["Location"] == f"{public}/cases/"
                assert client.get("/session").json()["name"] == "olga"
        finally:
            caddy.terminate()


def answer_or_none(client, address):
    try:
        return client.get(address)
    except httpx.TransportError:
        return None
