"""What a customer's token opens, over HTTP."""

import pytest
from django.test import Client

from agentconsole import Agent
from agentconsole.accounts import people
from agentconsole.providers import ScriptedModel, call
from sessions import actions
from sessions.log.append import locked_log
from sessions.log.events import SessionHeld
from tests.interventions.outside.support_agents import support, tracking

ORIGIN = "https://shop.example"


class Customer:
    def __init__(self, program, session, **body):
        self.minted = program.post(f"sessions/{session.id}/customer-tokens", body)
        self.token = self.minted.json().get("token")

    def get(self, path="customer/messages"):
        return Client().get(f"/api/v1/{path}", headers={"Authorization": f"Bearer {self.token}"})

    def say(self, text, **body):
        headers = {"Authorization": f"Bearer {self.token}"}
        path = "/api/v1/customer/messages"
        return Client().post(path, {"text": text, **body}, "application/json", headers=headers)

    @property
    def status(self):
        return self.get().json()["status"]

    @property
    def heard(self):
        return [(each["author"], each["text"]) for each in self.get().json()["items"]]


def test_a_customer_sees_the_conversation_and_the_wait_and_nothing_else(console, program):
    session = console.start(support, "I want a refund")
    customer = Customer(program, session)
    assert customer.status == "waiting_for_person"
    console.decide(console.request(), comment="An internal comment")
    console.send(session, "An internal instruction", author="staff")
    assert customer.say("Now break").status_code == 202
    console.settle()
    with locked_log(session.id) as log:
        log.append(SessionHeld(reason="An internal pause"))

    assert customer.heard == [
        ("customer", "I want a refund"),
        ("agent", "Let me check."),
        ("agent", "Your refund is on its way."),
        ("agent", "Hello from the shop."),
        ("customer", "Now break"),
    ]
    assert customer.status == "failed"
    assert "internal" not in customer.get().text


def test_a_person_answers_without_being_named(console, program):
    session, operator = console.start(support), console.person("operator")
    customer = Customer(program, session)

    actions.take_over(session.id, by=operator)
    console.settle()
    actions.answer_customer(session.id, "I can help.", by=operator)
    assert customer.status == "with_person"
    actions.hand_back(session.id, by=operator, note="An internal note")
    console.settle()

    assert customer.heard[2:] == [("person", "I can help.")]
    assert not any(word in customer.get().text for word in ("operator", "internal"))


def test_a_workflows_answer_is_a_message(console, program):
    customer = Customer(program, console.start(tracking, "Where is it?"))

    assert customer.heard == [("customer", "Where is it?"), ("agent", "It comes on Friday.")]


def test_a_sub_agents_request_is_a_wait_and_its_talk_stays_hidden(console, program):
    script = [call("support", task="An internal refund"), "All done."]
    front = Agent(name="front", model=ScriptedModel(script), tools=[support])
    customer = Customer(program, console.start(front))

    assert (customer.status, customer.heard) == ("waiting_for_person", [("customer", "Hello")])
    assert Customer(program, console.request().session).minted.status_code == 409


def test_a_token_opens_no_other_route_and_cannot_speak_as_staff(console, program):
    session = console.start(support)
    customer = Customer(program, session)

    for path in (f"sessions/{session.id}", f"sessions/{session.id}/events", "interrupts"):
        assert customer.get(path).status_code == 401
    assert customer.say("Refund everything", author="staff").status_code == 422
    assert program.get("customer/messages").status_code == 401


@pytest.mark.parametrize("end", ["expiry", "tampering", "disabling"])
def test_a_token_ends(console, program, end):
    customer = Customer(program, console.start(support), seconds=60)
    assert customer.get().status_code == 200

    if end == "expiry":
        console.advance(61)
    elif end == "tampering":
        other = Customer(program, console.start("support")).token
        customer.token = f"{other.partition('.')[0]}.{customer.token.partition('.')[2]}"
    else:
        people.disable_person("service", by=console.person("admin"))

    assert (customer.get().status_code, customer.say("Hi").status_code) == (401, 401)


def test_only_who_started_a_live_session_mints_its_tokens(console, program, new_program):
    session = console.start(support)

    assert Customer(new_program("service2"), session).minted.status_code == 404
    assert Customer(new_program("auditor"), session).minted.status_code == 403
    assert Customer(program, program.propose().session).minted.status_code == 409


def test_a_flood_of_messages_is_refused_for_a_minute(console, program):
    session = console.start(support)
    actions.take_over(session.id, by=console.person("operator"))
    customer = Customer(program, session)

    assert [customer.say("Hi").status_code for _ in range(20)] == [202] * 19 + [429]
    console.advance(61)
    assert customer.say("Hi").status_code == 202


@pytest.mark.parametrize(
    ("origin", "path", "allowed"),
    [
        (ORIGIN, "customer/messages", ORIGIN),
        ("https://other.example", "customer/messages", None),
        (ORIGIN, "sessions", None),
    ],
)
def test_only_the_customers_routes_answer_an_allowed_origin(db, settings, origin, path, allowed):
    settings.CORS_ALLOWED_ORIGINS = [ORIGIN]
    headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}

    preflight = Client().options(f"/api/v1/{path}", headers=headers)

    assert preflight.headers.get("Access-Control-Allow-Origin") == allowed


def test_a_reply_comes_with_its_markdown_rendered_and_a_customers_text_does_not(console, program):
    reply = "**Two** orders:\n\n- <script>1</script>\n- ![x](https://example.com/x.png)"
    session = console.start(Agent(name="writer", model=ScriptedModel([reply])), "**Hi**")

    asked, answered = Customer(program, session).get().json()["items"]

    assert (asked["html"], answered["text"]) == (None, reply)
    assert "<strong>Two</strong>" in answered["html"]
    assert "<li>&lt;script&gt;" in answered["html"]
    assert "<img" not in answered["html"]
