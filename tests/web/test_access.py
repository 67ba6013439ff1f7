"""The whole table of routes, against every role."""

import logging

import pytest
from flask import url_for

from metersift.web import inbox
from metersift.web.access import access_to

ROLES = {None: "anonymous", "crew1": "crew", "olga": "office", "ada": "admin"}
SIGNED_IN, OFFICE = {"crew", "office", "admin"}, {"office", "admin"}
# By endpoint, or else by blueprint. It is written out, so that the app's own word is not trusted.
OPEN_TO = {
    "security.login": set(ROLES.values()),
    "security.logout": set(ROLES.values()),
    "logins.welcome": set(ROLES.values()),
    "logins.who": SIGNED_IN,
    "static": SIGNED_IN,
    "home.index": SIGNED_IN,
    "crew.photo": SIGNED_IN,
    "crew": {"crew"},
    "users": {"admin"},
    **dict.fromkeys(["home", "board", "customers", "cases", "inbox", "published"], OFFICE),
}
SAMPLES = {"folder": "queue", "report_id": 1}
AS_SCRIPT = {"Accept": "application/json"}


@pytest.fixture
def workspace(bare):
    return bare


def requests_to(app):
    for rule in app.url_map.iter_rules():
        values = {name: SAMPLES.get(name, "1") for name in rule.arguments} | (rule.defaults or {})
        with app.test_request_context():
            address = url_for(rule.endpoint, **values)
        for method in sorted(rule.methods - {"HEAD"}):
            yield rule.endpoint, method, address


@pytest.mark.parametrize("name", ROLES)
def test_every_route_is_open_to_its_roles_and_to_no_other(app, client_of, name):
    for endpoint, view in app.view_functions.items():
        if not endpoint.startswith("security."):
            app.view_functions[endpoint] = lambda **_: "reached"
            vars(app.view_functions[endpoint]).update(vars(view))
    client = client_of(name)
    if name is None:
        client.take_token("/login")
    requests = sorted(requests_to(app), key=lambda each: each[0] == "security.logout")
    assert len(requests) > 40
    for endpoint, method, address in requests:
        roles = OPEN_TO.get(endpoint) or OPEN_TO[endpoint.partition(".")[0]]
        answer = client.open(address, method=method, headers=AS_SCRIPT)
        if ROLES[name] not in roles:
            assert answer.status_code == (403 if name else 401), (method, address)
        elif method != "OPTIONS" and not endpoint.startswith("security."):
            assert answer.text == "reached", (method, address)


def test_no_page_fails_on_an_empty_workspace_or_an_empty_request(app, client_of):
    clients = [client_of("ada"), client_of("crew1")]
    for endpoint, method, address in requests_to(app):
        for client in clients if endpoint != "security.logout" else ():
            assert client.open(address, method=method).status_code < 500, (method, address)


def test_a_view_that_names_no_roles_is_closed_to_all(app, client_of):
    app.add_url_rule("/forgotten", view_func=lambda: "open")
    assert client_of("ada").get("/forgotten").status_code == 403
    assert client_of().get("/forgotten").location == "/login?next=/forgotten"


def test_every_change_needs_the_sessions_token(app, client_of):
    clients = {role: client_of(name) for name, role in ROLES.items()}
    for endpoint, method, address in requests_to(app):
        if method not in ("GET", "OPTIONS"):
            client = clients[access_to(app.view_functions[endpoint]).roles[0]]
            headers = {**AS_SCRIPT, "X-CSRFToken": "another page's"}
            answer = client.open(address, method=method, headers=headers)
            assert "form is out of date" in answer.json["error"], address


def test_a_request_past_its_limit_is_refused_unread(client_of, workspace):
    office = client_of("olga")
    assert office.post("/cases/one", data={"seen": "x" * 200_000}).status_code == 413
    too_long = {"CONTENT_LENGTH": str((inbox.UPLOAD_MB + 1) * 10**6 + 1)}
    assert office.post("/inbox/", data={"a": "b"}, environ_overrides=too_long).status_code == 413


def test_a_fault_shows_and_logs_nothing_of_the_customer(client_of, monkeypatch, caplog):
    monkeypatch.setattr("metersift.web.customers.customer_of", lambda _, name, *__: {}[name])
    monkeypatch.setattr(logging.getLogger("metersift"), "propagate", True)
    answer = client_of("olga").get("/customers/one?id=0042")
    assert answer.status_code == 500
    assert "customers.one failed: KeyError" in caplog.text
    assert "0042" not in caplog.text


def test_changed_settings_apply_at_once_and_broken_ones_are_named(client_of, workspace):
    office = client_of("olga")
    (workspace / "metersift.yaml").write_text("language: es_MX")
    assert 'lang="es-MX"' in office.get("/").text
    assert "Requer atenção" in office.get("/?language=pt").text
    assert 'lang="pt"' in office.get("/cases/").text
    assert '<html lang="es-MX"' in office.get("/?language=es").text
    (workspace / "metersift.yaml").write_text("language: [")
    assert office.get("/").status_code == 503
