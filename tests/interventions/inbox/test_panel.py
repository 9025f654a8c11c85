"""What the request panel shows and takes, without a browser."""

import html
import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from agentconsole import Agent, tool
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.context import Customer
from interventions.models import Decision, Grant, Note
from interventions.urls import urlpatterns
from sessions import actions
from tests.agents.desk import clerk, issue_coupon
from tests.harness.desk import coupon, orders, refund

HTMX = {"HX-Request": "true"}


def read(client, request, **query):
    page = client.get(reverse("request", args=[request.id]), {"part": "panel", **query})
    assert page.status_code == 200
    return " ".join(html.unescape(strip_tags(page.text)).split())


def send(client, request, action, **fields):
    url = reverse("request-decision", args=[request.id])
    return client.post(url, {"action": action, "revision": 1, **fields}, headers=HTMX)


def test_a_request_reads_as_headline_reason_arguments_history(propose, as_person):
    request = propose(refund(), customer=Customer("c1", "Maya", "https://example.com/c1"))
    text = read(as_person(), request)
    parts = [
        "Refund $480.00",
        "for Maya",
        "No rule allows it",
        "What will run",
        "order_total",
        "so far",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "damaged_on_arrival" in text  # a default, which the model never sent


def test_no_get_changes_anything(console, propose, as_person):
    request, client = propose(refund()), as_person("supervisor")
    query = {"action": "approve", "revision": 1, "text": "x", "row": f"{request.id}:1"}
    for pattern in urlpatterns:
        names = pattern.pattern.converters
        url = reverse(
            pattern.name,
            args=[
                {"interrupt_id": request.id, "session_id": request.session_id}.get(n, 1)
                for n in names
            ],
        )
        assert client.get(url, query).status_code in (200, 302, 404, 405)
    assert console.request().assignee is None
    assert not Decision.objects.exists()
    assert not Note.objects.exists()


def test_hidden_characters_and_long_values_cannot_disguise_a_request(propose, as_person):
    request = propose(coupon("pay\u202e\u200bme" + "x" * 20_000 + "END"))
    text = read(as_person(), request)
    assert "payU+202EU+200Bme" + "x" * 20_000 + "END" in text
    assert not re.search("[\u202e\u200b]", text)


def test_a_secret_is_masked_and_survives_a_modification(console, as_person):
    @tool(secret=["card"])
    def charge(card: int, amount: int) -> str:
        """Charge a card."""
        charged.append((card, amount))
        return "done"

    charged, client = [], as_person()
    model = ScriptedModel([call(charge, card=4242424242, amount=5), "Done."])
    request = console.request(console.start(Agent(name="till", model=model, tools=[charge])))
    assert "4242424242" not in client.get(reverse("request", args=[request.id])).text
    assert send(client, request, "modify", **{"f-1": "4"}).status_code == 204
    console.settle()
    assert charged == [(4242424242, 4)]


def test_a_form_drawn_for_an_older_revision_decides_nothing(console, propose, as_person):
    request = propose(refund())
    assert send(as_person(), request, "approve", revision=2).status_code == 409
    assert send(as_person(), request, "approve", revision="").status_code == 409
    assert console.request().is_open


def test_the_loser_of_a_race_is_told_who_won(console, propose, as_person):
    request = propose(refund())
    console.decide(request, by="operator2")
    answer = send(as_person(), request, "reject")
    assert (answer.status_code, answer.text) == (
        409,
        "operator2 has already approved this request.",
    )


def test_an_approver_whose_call_failed_is_told_until_they_dismiss_it(console, propose, as_person):
    request, client = propose(refund(order_id=404)), as_person()
    console.decide(request)
    assert "The call did not succeed." in read(client, request)
    inbox = client.get("/inbox").text
    assert "A call that you approved failed" in inbox
    client.post(re.search(r'hx-post="(/inbox/notices/\d+/read)"', inbox)[1])
    assert "A call that you approved failed" not in client.get("/inbox").text


def test_a_sub_agent_s_request_names_its_parent(console, as_person):
    model = ScriptedModel([call("clerk", task=orders(refund())), "Done."])
    console.start(Agent(name="manager", model=model, tools=[clerk]))
    assert "Proposed by clerk, a sub-agent of manager" in read(as_person(), console.request())


def test_a_fork_warns_that_its_original_made_the_call(console, propose, as_person):
    request = propose(refund())
    console.decide(request)
    fork = actions.fork(request.session_id, by=console.person("supervisor"), at=1)
    console.settle()
    if not console.requests(fork):
        console.send(fork, orders(refund()))
    assert "its original already made this call" in read(as_person(), console.request(fork))


def test_taking_a_conversation_leads_to_its_session(propose, as_person):
    request = propose(("hand_over", {"reason": "They are upset."}))
    assert "Take the conversation" in read(as_person(), request)
    answer = send(as_person(), request, "approve")
    assert answer["HX-Redirect"] == reverse("session", args=[request.session_id])


def test_an_agent_going_in_circles_can_be_stopped(console, as_person):
    @tool(effect="read")
    def look() -> str:
        """Look."""
        return "nothing"

    session = console.start(
        Agent(name="stuck", model=ScriptedModel(lambda _: call(look)), tools=[look])
    )
    request = console.request()
    assert "End the turn R Let it go on A" in read(as_person(), request)
    send(as_person(), request, "reject")
    assert console.settle(session).status == "idle"


def test_a_choice_that_the_model_offered_is_answered_by_its_position(console, propose, as_person):
    request = propose(("ask_operator", {"question": "Where?", "choices": ["Oslo", "Leeds"]}))
    assert send(as_person(), request, "answer").status_code == 422
    assert send(as_person(), request, "answer", f="1").status_code == 204
    console.settle()
    assert console.results(request.session)[0].result == "Leeds"


def test_a_grant_is_shown_with_its_bounds_and_can_be_revoked(console, as_person):
    calls = [call(issue_coupon, to=to, value=value) for to, value in [("a", 5), ("b", 4), ("c", 9)]]
    console.start(Agent(name="giver", model=ScriptedModel(calls), tools=[issue_coupon]))
    client = as_person()
    send(client, console.request(), "approve", grant="yes")
    console.settle()
    beyond = console.request()
    assert beyond.args["to"] == "c"
    assert "value up to 5" in read(client, beyond)
    client.post(reverse("grant-revoke", args=[Grant.objects.get().id]))
    assert "Allowed for this session" not in read(client, beyond)


def test_claims_and_notes_show_on_the_request_with_the_customer_s_others(propose, as_person):
    maya, client = Customer("c1", "Maya"), as_person()
    propose(coupon("earlier"), customer=maya)
    request = propose(refund(), customer=maya)
    client.post(reverse("request-claim", args=[request.id]))
    client.post(reverse("request-note", args=[request.id]), {"text": "Called her."})
    text = read(client, request)
    for part in ("Assigned to you", "operator Called her.", "Send a $5 coupon to earlier"):
        assert part in text
    client.post(reverse("request-release", args=[request.id]), {"note": "Off to lunch."})
    assert "Unassigned" in read(client, request)


@pytest.mark.parametrize("word", ["Approve", "Reject", "Add note"])
def test_an_auditor_is_offered_no_action(propose, as_person, word):
    assert word not in read(as_person("auditor"), propose(refund()))


def test_a_decided_request_says_who_and_why_before_its_arguments(console, propose, as_person):
    request = propose(refund())
    console.decide(request, "approve", comment="The photos show the damage")

    page = as_person().get(f"/inbox/{request.pk}").text

    assert page.count('id="decisions-title"') == 1
    assert page.index("The photos show the damage") < page.index('id="arguments"')


@pytest.mark.parametrize("blank", ["", " \r\n\t", "\u200b"], ids=ascii)
def test_it_happened_takes_no_blank_result(console, propose, as_person, blank):
    console.decide(propose(refund(order_id=504)))

    refusal = send(as_person(), console.request(), "answer", result=blank)

    assert (refusal.status_code, "Write the result" in refusal.text) == (422, True)
    assert console.request().kind == "unknown_outcome"


def test_a_call_that_was_cut_off_is_not_said_to_be_about_to_run(console, propose, as_person):
    console.decide(propose(refund(order_id=504)))

    text = read(as_person(), console.request())

    assert "What was started" in text
    assert "What will run" not in text


def test_a_reason_that_a_modification_has_outdated_is_not_shown(console, queue, as_person):
    queue.rules({"name": "large", "when": "args.amount > 250", "reason": "It is over $250."})
    request = queue.request("480")
    console.decide(request, "modify", args={"amount": "40"})

    page = read(as_person(), request)
    assert "over $250" not in page
    assert "Rule large asked about the call before it was changed." in page
    assert queue.audit("interrupt.modified")[0]["reason"] == "It is over $250."
