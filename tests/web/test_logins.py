def test_the_door_opens_by_keyboard_and_shuts_again(page_of, violations):
    page = page_of("olga")
    assert "/login" not in page.url
    page.get_by_role("button", name="Sign out").press("Enter")
    page.wait_for_url("**/login")
    assert violations(page) == []
    page.goto("/board/")
    assert page.url.endswith("/login?next=/board/")


def test_a_script_is_told_in_json_that_its_login_has_ended(client_of):
    as_script = {"Accept": "application/json"}
    assert client_of("crew2").get("/session", headers=as_script).json["crew"] == "2"
    assert client_of().get("/session", headers=as_script).status_code == 401
    assert client_of("crew2").get("/board/", headers=as_script).status_code == 403
