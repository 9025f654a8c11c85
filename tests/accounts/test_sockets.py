"""On the production stack, where the change and the socket are in different processes."""

from uuid import uuid4

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus


@pytest.fixture
def name(stack):
    stack.add_person(name := f"temp-{uuid4().hex[:6]}", "operator")
    return name


@pytest.fixture(scope="module")
def path(stack):
    return f"/ws/sessions/{stack.start_session('parrot')}"


def by_cookie(stack, path, cookie, origin):
    return stack.socket(path, headers={"Cookie": "=".join(cookie)}, origin=origin)


def closing_code(socket):
    try:
        for _ in range(100):
            socket.recv(timeout=60)
    except ConnectionClosed as closed:
        return closed.rcvd.code
    return None


@pytest.mark.parametrize("origin", [None, "null", "http://example.org", "http://127.0.0.1:1"])
def test_a_cookie_opens_no_socket_for_another_origin(stack, path, origin):
    with pytest.raises(InvalidStatus, match="403"):
        by_cookie(stack, path, stack.cookie("olga"), origin).__enter__()


def test_signing_out_closes_that_logins_sockets_and_no_others(stack, name, path):
    leaving, staying = stack.cookie(name), stack.cookie(name)
    with (
        by_cookie(stack, path, leaving, stack.url) as closes,
        by_cookie(stack, path, staying, stack.url) as stays,
        httpx.Client(
            base_url=stack.url, cookies=dict([leaving]), trust_env=False, timeout=60
        ) as browser,
    ):
        token = browser.get("/accounts/logout/").cookies["csrftoken"]
        browser.post("/accounts/logout/", headers={"X-CSRFToken": token})
        assert closing_code(closes) == 4401
        assert stays.ping().wait(60)


def test_disabling_closes_sockets_of_both_kinds_and_opens_no_more(stack, name, path):
    cookie = stack.cookie(name)
    with by_cookie(stack, path, cookie, stack.url) as page, stack.socket(path, name) as program:
        stack.command("user", "disable", name)
        assert closing_code(page) == closing_code(program) == 4401
    with pytest.raises(InvalidStatus):
        by_cookie(stack, path, cookie, stack.url).__enter__()


def test_a_new_role_makes_a_socket_reconnect(stack, name, path):
    with stack.socket(path, name) as socket:
        stack.api("ada").patch(f"people/{name}", json={"role": "auditor"})
        assert closing_code(socket) == 4012


def test_a_socket_closes_even_if_no_push_tells_of_its_tokens_end(stack, name, path):
    expire = """
        from agentconsole.accounts.models import Token
        Token.objects.filter(person__user__username=name).update(expires_at="2020-01-01T00:00Z")
    """
    with stack.socket(path, name) as socket:
        socket.recv(timeout=60)
        stack.python(expire, name=name)
        assert closing_code(socket) == 4401
