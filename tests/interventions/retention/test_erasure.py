import threading

import pytest
from django.db import connection

from agentconsole import Agent, Customer, File, tool
from agentconsole.audit.verification import verify
from agentconsole.providers import ScriptedModel, call
from interventions.retention import expiry, legal_holds
from sessions import actions
from sessions.models import Session
from tests.agents.bookkeeper import cashier

MARK = "zanzibar"  # in every piece of this customer's text
CUSTOMER = f"{MARK}@example.com"


def tables_with(text):
    def holds_it(value):
        raw = bytes(value) if isinstance(value, bytes | memoryview) else str(value).encode()
        return text.encode() in raw.lower()

    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            if any(holds_it(value) for row in cursor.fetchall() for value in row):
                found.add(table)
    return found


@tool(summary="Write to {to}", check=lambda **_: {"home": f"1 {MARK} Road"})
def write_letter(to: str) -> str:
    """Send a letter."""
    return f"Sent to {to}. " * 10_000  # large enough to be stored apart


@pytest.fixture
def history(console, visitors, add_webhook):
    """A customer who has left a trace in as many places as the console has."""
    admin, service = visitors.program("admin"), visitors.program("service")
    add_webhook()
    letter = call(write_letter, to=MARK)
    helper = Agent(name="helper", model=ScriptedModel([letter, MARK]), tools=[write_letter])
    script = ScriptedModel([call("helper", task=f"Help {MARK}"), f"Done, {MARK}", [letter] * 6])
    session = console.start(
        Agent(name="boss", model=script, tools=[helper, write_letter]),
        f"I am {MARK}",
        customer=Customer(CUSTOMER, f"Ms {MARK}", f"https://example.com/{MARK}"),
        metadata={"ticket": MARK},
        files=[File(f"{MARK}.txt", MARK.encode())],
    )
    request = console.request()
    console.person("operator")
    assigned = admin.call("POST", f"interrupts/{request.id}/assign", to="operator", note=MARK)
    assert assigned.status_code == 200
    console.decide(request, "modify", args={"to": f"Dr {MARK}"}, comment=f"For {MARK}")
    console.settle(actions.fork(session.id, by=console.person("admin")))
    console.send(session, f"More for {MARK}")  # a storm of requests, left open

    outside = {"agent": "far", "conversation": MARK, "key": MARK, "tool": "t", "args": {"a": MARK}}
    asked = service.post("interrupts", outside | {"customer": {"id": CUSTOMER}}, key=MARK)
    assert asked.status_code == 201, asked.text
    hold = admin.call("POST", "holds", customer=CUSTOMER, reason=f"{MARK} v. us").json()
    admin.call("DELETE", f"holds/{hold['id']}")
    admin.call("GET", "audit/export", customer=CUSTOMER)
    admin.call("GET", "audit/export", q=MARK)


def test_after_an_erasure_no_table_holds_the_customers_text(history, finished, console, visitors):
    other = finished("someone-else")
    assert len(tables_with(MARK)) >= 8

    admin = visitors.program("admin")
    erased = admin.call("POST", "erasures", customer=f" {CUSTOMER} ", reference="T-9").json()

    assert tables_with(MARK) == set()
    assert (erased["sessions"], list(Session.objects.all())) == (4, [other])
    assert not console.requests()
    assert not verify().fault
    (entry,) = admin.call("GET", "audit", customer=CUSTOMER).json()["items"]
    assert (entry["action"], entry["details"]["comment"]) == ("data.erased", "T-9")
    assert not any(
        e["erased"] for e in admin.call("GET", "audit", session=other.id).json()["items"]
    )
    assert "Erased</span>" in visitors.browser("auditor").get("/audit").text


def test_audit_details_are_erased_after_their_session_has_expired(console, finished, visitors):
    finished(CUSTOMER)
    expiry.set_schedule(1, by=console.person("admin"))
    console.advance(2 * 86_400)
    assert tables_with(MARK) == {"console_audit_details"}
    assert visitors.command("erase", CUSTOMER, "--yes").exit_code == 0
    assert tables_with(MARK) == set()


def test_a_hold_on_any_of_their_sessions_stops_it(console, finished, visitors):
    legal_holds.place_hold(session=finished().id, reason="Case 7", by=console.person("admin"))
    refused = visitors.program("admin").call("POST", "erasures", customer="c-1")
    assert (refused.status_code, "Case 7" in refused.json()["detail"]) == (409, True)
    assert Session.objects.exists()


def test_a_call_that_is_running_stops_it(console, visitors):
    started, release = threading.Event(), threading.Event()

    @tool(effect="read")
    def linger() -> str:
        """Take a while."""
        started.set()
        return str(release.wait(60))

    agent = Agent(name="slow", model=ScriptedModel([call(linger), "Done."]), tools=[linger])
    console.start(agent, customer=Customer("c-1"), settle=False)
    started.wait(60)
    refused = visitors.command("erase", "c-1", "--yes")
    release.set()
    assert "is running" in refused.stderr


def test_a_call_whose_outcome_is_unknown_stops_it(console, visitors):
    console.start(cashier, customer=Customer("c-1"))
    console.decide(next(each for each in console.requests() if each.args["amount"] == 3))
    assert "Settle request" in visitors.command("erase", "c-1", "--yes").stderr


def test_the_command_and_the_page_ask_first_and_name_a_wrong_id(finished, visitors):
    finished()
    admin = visitors.browser("admin")
    assert "match exactly" in admin.post("/retention/erase", {"customer": "C-1"}).text
    assert "Erase for good" in admin.post("/retention/erase", {"customer": "c-1"}).text
    assert "1 session" in visitors.command("erase", "c-1", "--dry-run").stdout
    assert visitors.command("erase", "c-1", stdin="n\n").exit_code == 1
    assert visitors.command("erase", " ", "--yes").exit_code == 1
    assert Session.objects.exists()

    admin.post("/retention/erase", {"customer": "c-1", "confirmed": ""})
    assert not Session.objects.exists()


def test_a_reference_cannot_keep_the_customers_id_or_name(console, api_as):
    agent = Agent(name="greeter", model=ScriptedModel(["Hi."]))
    console.start(agent, customer=Customer("c@55", "Åsa Berg"))
    admin = api_as("admin")

    def erase(reference):
        return admin.post("erasures", {"customer": "c@55", "reference": reference})

    in_a_url = "https://desk.example/?who=c%4055"
    for kept in (
        "For c@55.",
        "(C@55)",
        "T-9/c@55_a",
        "客户c@55的请求",
        in_a_url,
        "asa  berg's mail",
    ):
        assert erase(kept).json()["errors"][0]["field"] == "reference", kept
    assert erase("Not c@555, nor abc@55").json()["sessions"] == 1
