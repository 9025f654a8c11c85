"""The results, the evidence and the preview that an outside agent sends with a call."""

import base64
import json

import pytest

from agentconsole.runtime import jsontext
from agentconsole.runtime.masking import MASK
from interventions.outside.models import Conversation
from sessions.log import events

ORDER = {"order_id": "A-1", "status": "delivered", "item": "Walnut desk", "total": 480}
TEXT, ARGS = json.dumps(ORDER), {"order_id": "A-1"}
PNG = b"\x89PNG\r\n\x1a\n"


def user(text):
    return {"role": "user", "content": text}


def tool(content, name="get_order", **more):
    return {"role": "tool", "name": name, "content": content, **more}


def told(console, request):
    """The log's messages and results, in order."""
    return [
        each.result if isinstance(each, events.CallFinished) else each.text
        for each in console.events(request.session)
        if isinstance(each, events.CallFinished) or getattr(each, "text", "")
    ]


@pytest.fixture
def page(console, client):
    client.force_login(console.person("operator").user)
    return lambda path: client.get(path).text


@pytest.mark.parametrize("content", [TEXT, ORDER, [ORDER], [{"type": "text", "text": TEXT}]])
def test_a_sent_result_explains_an_id_and_is_on_the_timeline(program, page, content):
    request = program.propose(messages=[user("It broke."), tool(content)])

    shown = program.get(f"interrupts/{request.id}").json()
    assert (shown["records"], shown["checks"]) == ({"order_id": ORDER}, [])
    assert "gave it, sent by the agent" in page(f"/inbox/{request.id}")
    timeline = page(f"/sessions/{request.session_id}")
    assert "1 result sent by the agent" in timeline
    assert "Walnut desk" in timeline
    assert "not run" not in timeline


FOUND = '{"status": "delivered"}'
CALL = {"name": "get_order", "arguments": json.dumps(ARGS)}
FORMS = {
    "ours": [tool(FOUND, args=ARGS)],
    "chat completions": [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": CALL}]},
        {"role": "tool", "tool_call_id": "1", "content": FOUND},
    ],
    "responses": [
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "1", **CALL},
        {"type": "function_call_output", "call_id": "1", "output": FOUND},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "1", "name": "get_order", "input": ARGS}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "1", "content": FOUND}],
        },
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_lookups_arguments_name_a_record_that_does_not_repeat_its_id(console, program, form):
    request = program.propose(messages=FORMS[form])
    program.propose(key="2", messages=FORMS[form][-1:])

    record = request.context.changed_record
    assert (record.fields, record.origin.tool) == ({"status": "delivered"}, "get_order")
    assert told(console, request) == [FOUND]


def test_odd_fields_that_0_1_0_ignored_are_still_taken(console, program):
    odd = {"name": 5, "tool_calls": [1, {"function": 2, "id": []}], "args": "{", "type": []}

    request = program.propose(messages=[user("Hi") | odd, tool("Found.") | odd])

    assert told(console, request) == ["Hi", "Found."]


@pytest.mark.parametrize(
    ("histories", "logged"),
    [
        (["a X", "a X", "a X b Y", "a X b Y"], "a X b Y"),
        (["a X b Y", "b Y c Z", "Z"], "a X b Y c Z"),
        (["a X", "a b X Y", "a b c Y X"], "a X b Y c"),
        (["a X Y", "a X", "a Z X"], "a X Y Z"),
        (["a X", "a X b X", "a X b X"], "a X b X"),
        (["a X b Y", "b Y c X", "b Y c X"], "a X b Y c X"),
        (["a X b Y", "a X", "t Z", "a X b Y c"], "a X b Y t Z c"),
    ],
    ids=[
        "whole",
        "windows",
        "results last",
        "a selection",
        "a repeat",
        "a repeat in a window",
        "late and nested",
    ],
)
def test_each_result_enters_the_log_once(console, program, histories, logged):
    for key, history in enumerate(histories):
        messages = [tool(each) if each.isupper() else user(each) for each in history.split()]
        request = program.propose(key=str(key), messages=messages)

    assert told(console, request) == logged.split()


@pytest.mark.parametrize(
    "repeated",
    [
        tool("Error: reworded by the program", "refund"),
        tool("Paid!", "refund", args={"order_id": "A-1", "amount": "480.0"}),
        tool("{'paid': 480}", "refund", args={"order_id": "a-1"}),
        {"role": "tool", "tool_call_id": "7", "content": '{"paid": 480}'},
    ],
)
def test_a_guarded_calls_result_is_not_logged_again(console, program, repeated):
    request = program.started(messages=[])
    program.report(request, result={"paid": 480})

    program.propose(key="2", messages=[repeated])

    assert told(console, request) == ['{"paid":480}']


def test_an_unguarded_call_of_a_guarded_tool_is_logged(console, program):
    request = program.started(messages=[])
    program.report(request, result="Paid.")

    program.propose(
        key="2", messages=[tool("Paid.", "refund", args={"order_id": "B", "amount": 1})]
    )

    assert told(console, request) == ["Paid.", "Paid."]


def test_a_conversation_from_0_1_0_gains_its_results_and_knows_that_they_are_old(console, program):
    pin = {"args": ARGS | {"amount": 480, "pin": "8842"}, "secret": ["pin"]}
    first = program.started(messages=[user("Use 8842.")], **pin)
    program.report(first, result="Paid.")
    Conversation.objects.update(recent=[jsontext.digest(["user", f"Use {MASK}."])])

    history = [user("Use 8842."), tool(TEXT), tool("Paid.", "refund"), user("Again.")]
    request = program.propose(key="2", messages=history)

    assert told(console, request) == [f"Use {MASK}.", "Paid.", TEXT, "Again."]
    assert request.context.touched_by.tool == "refund"


def test_a_secret_of_any_call_is_masked_in_all_that_is_sent_later(console, program, new_program):
    history = [user("My pin is 8842-1177.")]
    first = program.propose(
        args={"pin": "8842-1177", "code": 771234},
        schema=None,
        locked=[],
        secret=["pin", "code"],
        messages=history,
    )
    history += [tool(json.dumps(ORDER | {"code": 771234}), args={"pin": "8842-1177"})]
    evidence = ["8842-1177", {"rows": [{"code": 771234}]}, {"url": "https://shop.example/771234"}]

    request = program.propose(key="2", messages=history, preview="With 771234", evidence=evidence)

    assert request.context.changed_record.fields == ORDER | {"code": MASK}
    assert len(told(console, first)) == 2
    admin = new_program("admin")
    for path in (f"interrupts/{request.id}", f"sessions/{request.session_id}/events", "audit"):
        answer = admin.get(path)
        assert answer.status_code == 200
        assert "8842-1177" not in answer.text
        assert "771234" not in answer.text


def test_a_large_result_is_stored_apart_and_still_searched(console, program):
    orders = [{"order_id": f"B-{n}", "note": "x" * 100} for n in range(3000)]

    request = program.propose(messages=[tool([*orders[:1500], ORDER, *orders[1500:]])])

    (finished,) = console.results(request.session)
    assert len(finished.result) < 51_000 < finished.whole.size
    assert request.context.changed_record.fields == ORDER


def test_a_later_result_reaches_a_request_that_is_already_open(program):
    request = program.propose()

    program.propose(key="2", messages=[tool(TEXT)])

    request.refresh_from_db()
    assert request.context.changed_record.fields == ORDER


def test_a_failed_lookup_gives_no_record(program):
    request = program.propose(messages=[tool(TEXT, is_error=True)])

    assert request.context.records == {}


@pytest.mark.parametrize("by_rule", [False, True])
def test_evidence_and_a_preview_are_on_every_request_about_the_call(
    console, program, page, rule, by_rule
):
    if by_rule:
        rule('then = "allow"')
    photo = {"name": "crack.png", "content": base64.b64encode(PNG).decode()}
    evidence = [
        {"kind": "text", "title": "Carrier", "text": "Dropped <twice>"},
        {"rows": [{"part": "Left leg"}]},
        {"url": "https://shop.example/A-1"},
        {"file": photo, "regions": [{"x": 0, "y": 0, "width": 0.5, "height": 0.5}]},
    ]
    send = program.propose if by_rule else program.approved
    first = send(evidence=evidence, preview="Sends $480 to the Visa.")
    program.start(first)
    program.report(first, unknown="ReadTimeout")

    for request in [console.request()] if by_rule else [first, console.request()]:
        panel = page(f"/inbox/{request.id}")
        parts = ["Sends $480", "Dropped &lt;twice&gt;", "Left leg", "shop.example/A-1", "crack.png"]
        assert [each for each in parts if each not in panel] == []


@pytest.mark.parametrize(
    ("sent", "status", "field"),
    [
        ({"evidence": [{"url": "javascript:alert(1)"}]}, 422, "evidence.0"),
        ({"evidence": [{"kind": "table", "text": "Rows?"}]}, 422, "evidence.0"),
        ({"evidence": [{"txt": "Misspelt"}]}, 422, "evidence.0.txt"),
        ({"evidence": ["x" * 1_000_001]}, 413, "evidence"),
        ({"preview": "x" * 100_001}, 413, "preview"),
        ({"summary": "x" * 250_001}, 413, "summary"),
        ({"metadata": {"note": "x" * 100_001}}, 413, "metadata"),
        ({"messages": [user("Hi"), tool("x" * 8_000_001)]}, 413, "messages.1"),
        ({"messages": [{"content": "Whose?"}]}, 422, "messages.0"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_shown_is_refused_by_name(program, sent, status, field):
    refusal = program.send(**sent)

    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (status, field)
