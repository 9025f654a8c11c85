import base64

import pytest

from agentconsole import Agent, Context, tool, workflow
from agentconsole.providers import ModelError, ScriptedModel, call
from tests.agents.plumbing import parrot

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
def shop(console, api_as):
    console.add(parrot)
    return api_as("service")


def start(console, api, agent="parrot", message="Hello", **more):
    answer = api.post("sessions", {"agent": agent, "message": message, **more})
    assert answer.status_code == 201, answer.text
    console.settle()
    return f"sessions/{answer.json()['id']}"


def data_of(api, session, kind):
    return [e["data"] for e in api.get(f"{session}/events").json()["items"] if e["type"] == kind]


def test_a_session_answers_each_message_and_records_its_author(console, shop):
    session = start(console, shop, customer={"id": 42, "name": "Invented Name"})

    sent = shop.post(f"{session}/messages", {"text": "Be brief", "author": "staff"})
    console.settle()

    shown = shop.get(session).json()
    assert sent.status_code == 202
    assert (shown["status"], shown["steps"], shown["customer"]["id"]) == ("idle", 2, "42")
    assert [m["author"] for m in data_of(shop, session, "message.received")] == [
        "customer",
        "staff",
    ]


def test_a_service_reaches_only_its_own_sessions(console, shop, api_as):
    session, rival = start(console, shop), api_as("service", "rival")

    assert rival.get("sessions").json()["items"] == []
    assert {rival.get(session + tail).status_code for tail in ("", "/events", "/files/a")} == {404}
    assert {rival.post(f"{session}/{verb}").status_code for verb in ("cancel", "fork")} == {404}


def test_sessions_are_found_by_words_customer_and_id(console, shop):
    refund = start(
        console, shop, message="退款 for 100% of it", customer={"id": "c1", "name": "Ann"}
    )
    start(console, shop, message="Where is my parcel?", customer={"id": "c2"})

    for query in ({"q": " ann 退款"}, {"q": "%"}, {"q": refund[9:]}, {"customer": "c1"}):
        found = shop.get("sessions", **query).json()["items"]
        assert [f"sessions/{item['id']}" for item in found] == [refund]
    assert shop.get("sessions", q="\x00", agent="\x00").json()["items"] == []
    assert shop.get("sessions", status="asleep").json()["errors"][0]["field"] == "status"


def test_a_search_ignores_case_in_every_alphabet(console, shop):
    start(console, shop, message="ÉCOLE (Straße) Возврат", customer={"id": "c1", "name": "Müller"})

    for words in ("école", "MÜLLER возврат", "(straße)"):
        assert len(shop.get("sessions", q=words).json()["items"]) == 1
    assert shop.get("sessions", q="éc.le").json()["items"] == []


def test_events_come_a_hundred_to_a_page_with_no_gap(console, shop):
    session = start(console, shop)
    for _ in range(30):
        shop.post(f"{session}/messages", {"text": "More"})
        console.settle()

    first = shop.get(f"{session}/events").json()
    rest = shop.get(f"{session}/events", cursor=first["next"]).json()

    last = shop.get(session).json()["last_seq"]
    assert (len(first["items"]), rest["next"]) == (100, None)
    assert [event["seq"] for event in first["items"] + rest["items"]] == [*range(1, last + 1)]


def test_cancel_ends_a_waiting_turn_and_a_fork_stands_alone(console, shop):
    @tool
    def pay() -> str:
        """Pay."""
        return "paid"

    console.add(Agent(name="payer", model=ScriptedModel([call(pay), "Done"]), tools=[pay]))
    session = start(console, shop, "payer")
    assert shop.get(session).json()["status"] == "waiting"

    assert shop.post(f"{session}/cancel").status_code == 202
    console.settle()
    fork = shop.post(f"{session}/fork", {"at": 1})

    assert data_of(shop, session, "turn.finished")[0]["reason"] == "cancelled"
    assert (fork.status_code, fork.json()["forked_from"]) == (201, session[9:])
    assert shop.post(f"{session}/fork").status_code == 201
    assert shop.post(f"{session}/fork", {"at": 999}).status_code == 422


def test_a_failed_turn_can_be_retried_and_no_other(console, shop):
    replies = iter([ModelError("No such model"), "Back again"])
    console.add(Agent(name="shaky", model=ScriptedModel(lambda request: next(replies))))
    session = start(console, shop, "shaky")
    assert shop.get(session).json()["status"] == "failed"

    assert shop.post(f"{session}/retry").status_code == 202
    console.settle()

    assert data_of(shop, session, "turn.finished")[-1]["text"] == "Back again"
    assert shop.post(f"{session}/retry").status_code == 409


def test_a_callback_reaches_the_workflow_that_waits_for_it(console, shop):
    @workflow
    def shipping(ctx: Context, message: str) -> str:
        return f"Tracking {ctx.receive('shipped')['code']}"

    session = start(console, shop, console.add(shipping).name)
    shop.post(f"{session}/callbacks/shipped", {"value": {"code": "Z9"}})
    console.settle()

    assert data_of(shop, session, "turn.finished")[0]["text"] == "Tracking Z9"


def test_an_operator_takes_over_answers_and_hands_back(console, shop, api_as):
    session, operator = start(console, shop), api_as("operator")

    operator.post(f"{session}/take-over")
    console.settle()
    assert shop.get(session).json()["taken_over_by"] == operator.person.name
    operator.post(f"{session}/answer", {"text": "A person here."})
    console.settle()
    operator.post(f"{session}/hand-back", {"note": "Settled."})
    console.settle()

    assert "A person here." in [reply["text"] for reply in data_of(shop, session, "agent.replied")]
    assert shop.get(session).json()["taken_over_by"] is None


def test_files_come_back_whole_and_only_a_picture_is_shown_inline(console, shop):
    sent = {"photo.png": PNG, 'pa"ge\r\n.html': b"<script>alert(1)</script>"}
    files = [{"name": n, "content": base64.encodebytes(c).decode()} for n, c in sent.items()]
    session = start(console, shop, files=files)

    refs = data_of(shop, session, "message.received")[0]["files"]
    photo, page = (shop.get(f"{session}/files/{ref['key']}") for ref in refs)

    assert [photo.content, page.content] == list(sent.values())
    assert (photo["Content-Type"], page["Content-Type"]) == (
        "image/png",
        "application/octet-stream",
    )
    assert page["Content-Disposition"].startswith("attachment;")
    assert page["Content-Security-Policy"].startswith("sandbox")
