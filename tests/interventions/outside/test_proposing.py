import pytest

from agentconsole.core.problems import Invalid
from interventions.outside.models import Conversation, OutsideCall
from interventions.retention.erasure import erase_customer
from sessions.log import events
from sessions.models import Session


def said(console, request):
    spoken = (events.MessageReceived, events.AgentReplied)
    return [e.text for e in console.events(request.session) if isinstance(e, spoken) and e.text]


def chat(*texts):
    return [{"role": "user" if "?" in text else "assistant", "content": text} for text in texts]


def test_a_call_opens_an_ordinary_request_in_a_session_that_no_runner_takes(console, program):
    request = program.propose()
    console.advance(1)

    shown = program.get(f"interrupts/{request.id}").json()
    assert (shown["kind"], shown["status"]) == ("approval", "open")
    assert (shown["summary"], shown["customer"]["id"]) == ("Refund $480 on order A-1", "c-17")
    assert shown["form"] == program.body["schema"]
    assert [event.type for event in console.events(request.session)] == [
        "message.received",
        "messages.read",
        "agent.replied",
        "interrupt.opened",
    ]
    assert program.status(request) == "waiting"


def test_the_same_key_gives_the_same_request_even_after_a_modification(console, program):
    request = program.propose()
    console.decide(request, "modify", args={"order_id": "A-1", "amount": 5})

    again = program.send(args={"amount": 480, "order_id": "A-1"})

    assert (again.status_code, again.json()["id"]) == (200, str(request.id))
    assert (again.json()["status"], again.json()["args"]["amount"]) == ("approved", 5)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"args": {"order_id": "A-1", "amount": 481}}, "other arguments"),
        ({"tool": "charge"}, "another tool"),
        ({"conversation": "ticket-2"}, "conversation"),
    ],
)
def test_the_same_key_for_another_call_is_refused_and_leaves_nothing(program, change, named):
    program.propose()

    refusal = program.send(**change)

    assert refusal.status_code == 409
    assert named in refusal.json()["detail"]
    assert Session.objects.count() == 1


def test_a_service_reaches_only_its_own_calls(program, new_program):
    request = program.approved()
    other = new_program("service2")

    assert other.get(f"interrupts/{request.id}").status_code == 404
    assert other.get(f"sessions/{request.session_id}").status_code == 404
    assert {act(request).status_code for act in (other.start, other.withdraw)} == {404}
    assert other.propose().session_id != request.session_id
    assert new_program("admin").start(request).status_code == 403
    assert new_program("operator").send().status_code == 403


def test_overlapping_windows_of_the_conversation_are_logged_once(console, program):
    request = program.propose(messages=chat("b", "c?"))
    program.propose(key="2", messages=chat("a?", "b", "c?", "d"))
    program.propose(key="3", messages=chat("c?", "d"))
    program.propose(key="4", messages=chat("d", "c?", "d", "e?"))

    assert said(console, request) == ["b", "c?", "d", "c?", "d", "e?"]


def test_messages_are_taken_as_the_vendors_write_them(console, program):
    parts = [{"type": "text", "text": "Look\0\ud800"}, {"type": "image_url", "image_url": {}}]
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "{}", "tool_call_id": "1"},
        {"role": "user", "text": "Well?"},
    ]

    assert said(console, program.propose(messages=messages, metadata=None)) == [
        "Look\0\ud800",
        "Well?",
    ]


def test_the_timeline_shows_no_message_as_still_queued(console, program, client):
    request = program.propose(messages=chat("First?", "Yes.", "Second?"))
    client.force_login(console.person("operator").user)

    page = client.get(f"/sessions/{request.session_id}").text

    assert "Second?" in page
    assert "queued" not in page.lower()


def test_a_conversation_keeps_its_customer(program):
    program.propose()

    assert program.send(key="2", customer={"id": "c-18"}).status_code == 409
    assert program.propose(key="3", customer=None).customer_id == "c-17"


def test_rules_see_the_facts_and_answer_at_once(console, program, rule):
    rule('when = "facts.late"\nthen = "deny"\nreason = "Too late."')

    request = program.propose(facts={"late": True})

    assert (request.status, console.requests(), program.status(request)) == ("rejected", [], "idle")
    refusal = program.start(request).json()["outcome"]
    assert (refusal["status"], refusal["comment"]) == ("denied", "Too late.")


@pytest.mark.parametrize(
    ("summary", "old", "new", "headline"),
    [
        ("Refund $480 on order A-1", 480, 5, "Refund $5 on order A-1"),
        ("Refund $1,480.00.", 1480, 1200.5, "Refund $1,200.50."),
        ("Refund $480", 480, 4.125, "Refund $4.125"),
        ("Refund $1 on order A-1", 1, 2, "Refund $2 on order A-1"),
        ("Refund $480, or $528 with tax", 480, 5, "Refund: amount 5, order_id A-1"),
        ("Refund $480 of $480", 480, 5, "Refund: amount 5, order_id A-1"),
        ("Refund it all", 480, 5, "Refund: amount 5, order_id A-1"),
        (None, 480, 5, "Refund: amount 5, order_id A-1"),
    ],
)
def test_a_modified_calls_headline_has_the_new_values(
    console, program, summary, old, new, headline
):
    request = program.propose(summary=summary, args={"order_id": "A-1", "amount": old})

    console.decide(request, "modify", args={"order_id": "A-1", "amount": new})

    request.refresh_from_db()
    assert request.summary == headline


def test_modify_keeps_to_the_schema_and_the_locks(console, program):
    request = program.propose()

    for args in ({"order_id": "A-1", "amount": 0}, {"order_id": "B-2", "amount": 5}):
        with pytest.raises(Invalid):
            console.decide(request, "modify", args=args)
    assert "modify" not in program.propose(key="2", modifiable=False).actions


def test_a_secret_argument_is_in_no_answer(console, program, new_program):
    pin = "8842-1177"
    request = program.approved(
        args={"pin": pin, "amount": 1},
        schema=None,
        secret=["pin"],
        locked=[],
        summary=f"Use {pin}",
        messages=chat(f"Is it {pin}?"),
    )
    admin = new_program("admin")

    answers = [
        program.start(request),
        program.report(request, result={"used": [pin]}),
        program.start(request),
        admin.get(f"interrupts/{request.id}"),
        admin.get(f"sessions/{request.session_id}"),
        admin.get(f"sessions/{request.session_id}/events"),
        admin.get("audit"),
    ]

    assert [answer.status_code for answer in answers] == [200, 200, 409, 200, 200, 200, 200]
    assert answers[0].json()["args"] == {"amount": 1}
    assert not any(pin in answer.text for answer in answers)


def test_a_misspelt_secret_is_refused_rather_than_shown(program):
    refusal = program.send(secret=["order"])

    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, "secret")


def test_a_customer_is_erased_with_calls_open_done_and_never_claimed(console, program):
    program.propose()
    program.report(program.started(key="2"), result="Paid.")
    program.approved(key="3", conversation="abandoned")

    erase_customer("c-17", by=console.person("admin"))

    assert (OutsideCall.objects.count(), Conversation.objects.count()) == (0, 0)


def test_a_key_sent_with_other_arguments_names_its_request_and_what_differs(program):
    request = program.propose()

    refusal = program.send(args={"order_id": "A-1", "amount": 481, "note": "x"}).json()

    assert (refusal["interrupt_id"], refusal["differing"]) == (str(request.id), ["amount", "note"])
