import json

import pytest
from django.db import transaction
from django.urls import reverse
from standardwebhooks import WebhookVerificationError

from agentconsole import Agent, Customer, tool
from agentconsole.providers import ScriptedModel, call
from interventions.webhooks import changes
from interventions.webhooks.models import Delivery
from sessions import actions
from sessions.log import events
from sessions.models import Session
from tests.harness.manual import defined_by, samples

read_event = defined_by(samples("webhooks")[0])["read_event"]


@tool(secret=["pin"], summary="Refund {amount}: {why}")
def refund(amount: int, pin: str, why: str) -> str:
    return "Paid"


def support(why="broken"):
    script = [call(refund, amount=5, pin="pin-4711", why=why), "Done."]
    return Agent(name="support", model=ScriptedModel(script), tools=[refund])


def test_a_program_gets_signed_events_with_secrets_masked(console, add_webhook, receiver, deliver):
    webhook = add_webhook()
    session = console.start(support("é\x00"), customer=Customer("c1", "Ann"), metadata={"a": 1})
    request = console.request(session)
    console.decide(request, "modify", args=request.shown_args | {"amount": 4})
    assert {each.status for each in deliver(3)} == {"delivered"}

    got = [read_event(webhook.secret, post.headers, post.raw) for post in receiver.posts]
    opened, resolved, finished = sorted(got, key=lambda message: message["data"]["seq"])
    assert opened["data"]["args"] == {"amount": 5, "pin": "••••••", "why": "é\x00"}
    assert opened["data"]["url"].endswith(reverse("request", args=[request.id]))
    assert (resolved["data"]["by"], resolved["data"]["args"]["amount"]) == ("operator", 4)
    assert (finished["type"], finished["data"]["text"]) == ("turn.finished", "Done.")
    assert finished["data"]["session"]["customer"]["name"] == "Ann"
    assert "pin-4711" not in str(got)

    documented = json.loads(samples("webhooks", "json")[0])
    assert documented["data"].keys() <= resolved["data"].keys()
    assert documented["data"]["session"].keys() == resolved["data"]["session"].keys()
    with pytest.raises(WebhookVerificationError):
        read_event(webhook.secret, receiver.posts[0].headers, receiver.posts[1].raw)


def test_a_replaced_secret_signs_for_one_more_day(console, add_webhook, receiver, deliver):
    old, admin = add_webhook(), console.person("admin")
    new = changes.rotate_secret(old.pk, by=admin)
    for attempts, seconds in ((1, 0), (2, 25 * 3600)):
        console.advance(seconds)
        changes.send_test(old.pk, by=admin)
        deliver(attempts)
    early, late = receiver.posts
    for secret, post in ((old.secret, early), (new.secret, early), (new.secret, late)):
        assert read_event(secret, post.headers, post.raw)["type"] == "webhook.test"
    with pytest.raises(WebhookVerificationError):
        read_event(old.secret, late.headers, late.raw)


def test_only_the_chosen_events_of_webhooks_that_are_on_are_queued(console, add_webhook):
    chosen = add_webhook(events=["turn.finished"])
    changes.change_webhook(add_webhook().pk, by=console.person("admin"), enabled=False)
    changes.remove_webhook(add_webhook().pk, by=console.person("admin"))
    console.decide(console.request(console.start(support())))
    assert list(Delivery.objects.values_list("webhook", "event")) == [(chosen.pk, "turn.finished")]


def test_a_decision_that_is_rolled_back_queues_nothing(console, add_webhook):
    add_webhook(events=["interrupt.resolved"])
    request, operator = console.request(console.start(support())), console.person()
    with transaction.atomic():
        console.decide(request, by=operator, settle=False)
        assert Delivery.objects.count() == 1
        transaction.set_rollback(True)
    assert Delivery.objects.count() == 0


def test_a_fork_and_a_rehearsal_do_not_report_the_originals_request(console, add_webhook):
    add_webhook(events=["interrupt.opened", "interrupt.resolved"])
    session, supervisor = console.start(support()), console.person("supervisor")
    approval = events.InterruptResolved(
        interrupt_id=str(console.request(session).id), outcome="approved"
    )
    actions.rehearse(session.id, approval, by=supervisor, max_steps=3, token_budget=9999)
    console.settle(actions.fork(session.id, by=supervisor))
    assert list(Delivery.objects.values_list("session", "event")) == [
        (session.id, "interrupt.opened")
    ]


def test_deleting_a_session_deletes_what_was_sent_about_it(console, add_webhook):
    add_webhook()
    kept, erased = console.start(support()), console.start(support())
    Session.objects.filter(id=erased.id).delete()
    assert [each.session_id for each in Delivery.objects.all()] == [kept.id]


def test_slack_gets_escaped_text_and_our_link_alone(console, add_webhook, receiver, deliver):
    add_webhook(format="slack")
    trick = "<!channel> & <http://phish.invalid|Approve>\u202e" + "&" * 5000
    session = console.start(support(trick), customer=Customer("c1", "<@U1>"))
    deliver(1)
    body = receiver.posts[0].body
    headline, context, link = body["blocks"]
    assert "&lt;!channel&gt; &amp; &lt;http://phish.invalid|Approve&gt;[U+202E]" in body["text"]
    assert headline["text"]["type"] == context["elements"][0]["type"] == "plain_text"
    assert headline["text"]["text"].endswith("…")
    assert len(headline["text"]["text"]) < 3000
    assert str(console.request(session).id) in link["text"]["text"]
    assert json.dumps(body).count("<") == 1


def test_slack_hears_of_a_storm_once_and_a_program_of_every_request(console, add_webhook):
    slack, program = add_webhook(format="slack"), add_webhook()
    threshold = console.request(console.start(support())).terms.storm.count
    for _ in range(threshold + 2):
        console.start(support())
    subjects = [each.subject for each in slack.deliveries.order_by("created_at")]
    assert subjects[threshold:] == ["A storm from support"]
    assert program.deliveries.count() == threshold + 3
