"""Tries every page, API route and websocket as every kind of caller."""

import re
from collections import defaultdict
from uuid import uuid4

import pytest
from django.urls import get_resolver, resolve
from websockets.exceptions import ConnectionClosed, InvalidStatus

from agentconsole import Agent
from agentconsole.accounts import people
from agentconsole.api import api
from agentconsole.providers import ScriptedModel, call
from agentconsole.routing import websocket_urlpatterns
from tests.access.callers import TRACES_OF_READING, Caller
from tests.access.table import CALLERS, PEOPLE, rows
from tests.agents.bookkeeper import credit_invoice
from tests.interventions.gateway.conftest import Served

SERVICES = {"owner": "service", "stranger": "service2"}
ACCOUNTS = SERVICES | {"outsider": "supervisor9"}


@pytest.fixture
def table(make_world):
    script = [[call(credit_invoice, invoice="A", amount=1), call("no_such_tool")], "Done."]
    return make_world(Agent(name="biller", model=ScriptedModel(script), tools=[credit_invoice]))


@pytest.fixture
def caller(request, table, visitors):
    name = request.param
    if name == "nobody":
        return name, Caller()
    if name == "customer":
        minted = visitors.program("service").post(
            f"sessions/{table['session']}/customer-tokens", {}
        )
        return name, Caller(headers={"Authorization": f"Bearer {minted.json()['token']}"})
    account = ACCOUNTS.get(name, name)
    if name in (*PEOPLE, "outsider"):  # the pages that ask for it again refuse someone who has none
        user = visitors.person(account).user
        user.set_password("a password")
        user.save()
    cookies = {key: morsel.value for key, morsel in visitors.browser(account).cookies.items()}
    return name, Caller(cookies, visitors.program(account).headers)


def is_refusal(answer):
    to_sign_in = answer.get("Location", "").startswith("/accounts/login/?next=")
    return to_sign_in or answer.status_code in (401, 403)


def is_not_found(row, answer):
    if row.path == "/api/v1/interrupts":  # any unknown agent's name would be accepted
        return answer.status_code == 403
    if "/batches/" in row.path:
        return [each["status"] for each in answer.json()["items"]] == [404]
    return answer.status_code == 404


@pytest.mark.parametrize("caller", CALLERS, indirect=True)
def test_each_route_admits_exactly_the_callers_in_its_row(table, caller):
    name, client = caller
    wrong = []
    for row in (row for row in rows(table) if row.method != "WS"):
        answer = client.send(row.method, row.path, row.body)
        changed = client.written - TRACES_OF_READING
        if name in row.allowed:
            is_right = not is_refusal(answer) and answer.status_code not in (405, 500)
            is_right &= not (changed and (row.method == "GET" or name == "auditor"))
        else:
            # A service is not told that another's session exists.
            hidden = answer.status_code == 404 and name in SERVICES
            is_right = (is_refusal(answer) or hidden) and not changed
            if name == "outsider" and row.allowed & {"supervisor", "owner"}:
                is_right = is_not_found(row, answer) and not changed
        if not is_right:
            wrong.append(f"{row.method} {row.path}: {answer.status_code}, wrote {changed or None}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("caller", ["admin"], indirect=True)
def test_a_method_that_a_pages_rows_leave_out_changes_nothing(table, caller):
    _, admin = caller
    pages = defaultdict(set)
    for row in rows(table):
        if not row.path.startswith(("/api/", "/ws/")):
            pages[row.path].add(row.method)
    for path, listed in pages.items():
        for method in {"GET", "POST"} - listed:
            admin.send(method, path, {})
            assert admin.written <= TRACES_OF_READING, f"{method} {path}"


@pytest.fixture(scope="module")
def two_teams(stack):
    stack.add_person("otto", "supervisor")
    stack.command("team", "add", "north", "--agent=parrot", "--member=olga", "--member=sam")
    stack.command("team", "add", "south", "--member=otto")


@pytest.mark.parametrize("name", CALLERS)
def test_each_websocket_admits_exactly_the_callers_in_its_row(stack, two_teams, name):
    session = stack.start_session("parrot")
    accounts = dict(zip((*PEOPLE, "owner"), ("olga", "sam", "ada", "audrey", "shop"), strict=True))
    accounts["outsider"] = "otto"
    token = stack.token(accounts[name]) if name in accounts else None
    if name == "stranger":
        stack.add_person(stranger := f"other-{uuid4().hex[:6]}", "service")
        token = stack.token(stranger)
    if name == "customer":
        token = (
            stack.api("shop").post(f"sessions/{session}/customer-tokens", json={}).json()["token"]
        )

    def is_admitted(path):
        offered = {"headers": {"Authorization": f"Bearer {token}"}}
        if path == "/ws/customer":  # a browser cannot set headers
            offered = {"subprotocols": ["agentconsole.customer", token]}
        try:
            with stack.socket(path, **offered if token else {}):
                return True
        except (InvalidStatus, ConnectionClosed):
            return False

    sockets = [row for row in rows(defaultdict(lambda: session)) if row.method == "WS"]
    admitted = {row.path: is_admitted(row.path) for row in sockets}
    assert admitted == {row.path: name in row.allowed for row in sockets}


def test_a_gateway_admits_exactly_the_callers_in_its_row(console, visitors):
    (row,) = rows({}, of_gateways=True)
    gateway = Served(console, [credit_invoice])
    people.add_person("service9", "service", agents=["southern"])
    accounts = {name: name for name in PEOPLE} | ACCOUNTS | {"another team's service": "service9"}
    headers = {name: visitors.program(account).headers for name, account in accounts.items()}
    ping = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}'

    admitted = {
        name
        for name, sent in (headers | {"nobody": {"Authorization": ""}}).items()
        if gateway.post(ping, row.path.removeprefix("/mcp/"), **sent).status_code == 200
    }

    assert admitted == row.allowed


def test_no_route_is_missing_from_the_table():
    numbered = dict.fromkeys(
        ("team", "result", "storm", "grant", "webhook", "hold", "token", "entry"), 1
    )
    table = list(rows(defaultdict(uuid4, numbered)))
    http = [row for row in table if row.method != "WS"]

    def routes(patterns, prefix=""):
        for each in patterns:
            route = prefix + str(each.pattern).removeprefix("^" if prefix else "")
            yield from (
                routes(each.url_patterns, route) if hasattr(each, "url_patterns") else [route]
            )

    listed = {resolve(row.path).route for row in http}
    assert set(routes(get_resolver().url_patterns)) - listed == {"api/v1/"}  # ninja's own 404

    for path, operations in api.get_openapi_schema()["paths"].items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", path)
        methods = {row.method.lower() for row in http if re.fullmatch(pattern, row.path)}
        assert set(operations) <= methods, path

    sockets = [row.path[1:] for row in table if row.method == "WS"]
    assert [each for each in websocket_urlpatterns if not any(map(each.resolve, sockets))] == []
