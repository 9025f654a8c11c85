"""A secret argument reaches its tool whole, and nobody else at all."""

import hashlib
import logging

import pytest

from agentconsole import Agent, Link, Table, Text, tool
from agentconsole.audit.models import Details
from agentconsole.core.realtime import publish
from agentconsole.providers import ScriptedModel, call
from agentconsole.runtime.masking import MASK
from interventions.webhooks.models import Delivery
from tests.access.table import rows
from tests.agents.bookkeeper import CARD, cashier
from tests.harness.programs import wait_until


@pytest.fixture
def pushes(monkeypatch):
    published = []

    def record(group, message):
        published.append(message() if callable(message) else message)

    monkeypatch.setattr(publish, "publish", record)
    return published


def leaks(outputs):
    return {
        where: text[max(0, at - 200) : at + 40]
        for where, text in outputs
        if (at := text.find(CARD)) >= 0
    }


def test_it_is_in_no_page_answer_push_entry_webhook_email_or_log(
    console, visitors, make_world, pushes, caplog, mailoutbox
):
    caplog.set_level(logging.DEBUG)
    world = make_world(cashier)
    browser, program = visitors.browser("admin"), visitors.program("admin")

    def read_everything(**names):
        for row in rows(world | names):
            if row.method == "GET" and (
                not names or any(str(n) in row.path for n in names.values())
            ):
                answer = browser.get(row.path, headers=program.headers)
                yield row.path, answer.getvalue().decode(errors="replace")

    seen = list(read_everything())
    assert MASK in dict(seen)[f"/inbox/{world['request']}"]

    paid, declined, cut_off = (r for r in console.requests() if r.session_id == world["session"])
    program.call("POST", f"interrupts/{declined.id}/rehearsals", action="approve")
    swapped = {"card": "another card", "amount": 1}
    decision = f"interrupts/{paid.id}/decision"
    assert program.call("POST", decision, action="modify", args=swapped).status_code == 422
    answer = program.call("POST", decision, action="modify", args={"card": MASK, "amount": 7})
    assert answer.status_code == 200, answer.text
    program.call("PATCH", "people/operator", email="operator@example.com")
    program.call("POST", f"interrupts/{declined.id}/assign", to="operator")
    console.decide(declined)
    console.decide(cut_off)
    (doubt,) = (each for each in console.requests() if each.kind == "unknown_outcome")
    fork = program.call("POST", f"sessions/{world['session']}/fork").json()["id"]
    console.advance(1)
    wait_until(lambda: mailoutbox)

    seen += [("the decision", answer.text), *read_everything(), *read_everything(session=fork)]
    for request in (declined, cut_off, doubt):
        seen += read_everything(request=request.id)
    for details in Details.objects.filter(entry__session_id=world["session"]):
        seen += [
            ("an entry", str(vars(details))),
            ("its page", browser.get(f"/audit/{details.pk}").text),
        ]
    seen += [("a webhook", str(each.body)) for each in Delivery.objects.all()]
    seen += [("an email", each.body) for each in mailoutbox]
    seen += [("the pushes", str(pushes)), ("the log", caplog.text)]

    assert leaks(seen) == {}
    assert MASK in str(pushes)
    timeline = dict(seen)[f"/api/v1/sessions/{world['session']}/events"]
    assert hashlib.sha256(CARD.encode()).hexdigest() in timeline
    assert not program.get("sessions", q=CARD).json()["items"], "a search would confirm a guess"
    assert not program.get("interrupts", search=CARD).json()["items"]


def shown(console, api, session):
    """All that an operator can read of a session and its requests."""
    routes = [f"sessions/{session.id}/events"]
    routes += [f"interrupts/{each.id}" for each in console.requests(session, status=None)]
    entries = Details.objects.filter(entry__session_id=session.id)
    return "".join([*(api.get(route).text for route in routes), *(str(e.data) for e in entries)])


def doorman(password, function, **options):
    sign_in = tool(name="sign_in", secret=["password"], **options)(function)
    model = ScriptedModel([call(sign_in, password=password), "Done."])
    return Agent(name="doorman", model=model, tools=[sign_in])


def echo(password: str) -> dict:
    return {"used": password}


def fail(password: str) -> None:
    raise KeyError(password)


@pytest.mark.parametrize("function", [echo, fail])
@pytest.mark.parametrize("password", ['say "sesame"', "it's\nsesame", "sesame\\é\u200b"])
def test_it_is_masked_also_where_json_or_python_escapes_it(
    console, api_as, caplog, function, password
):
    session = console.start(doorman(password, function, effect="read"))
    assert MASK in console.results(session)[0].result
    assert "sesame" not in shown(console, api_as("operator"), session) + caplog.text


def test_it_is_masked_in_a_result_that_a_person_reviews(console, api_as):
    session = console.start(doorman("sesame", echo, effect="read", review_result=True))
    assert MASK in console.request(session).default
    assert "sesame" not in shown(console, api_as("operator"), session)


def test_it_is_masked_in_facts_and_evidence_but_rules_see_the_facts_whole(
    console, queue, api_as, visitors
):
    def evidence(password):
        link = Link(f"https://example.com/{password}", password)
        return [Text(f"Is {password} weak?"), Table([{"typed": password}]), link]

    agent = console.add(doorman("open-sesame!", echo, check=echo, evidence=evidence))
    queue.rules({"name": "whole", "tool": "sign_in", "when": "size(facts.used) == 12"})
    session = console.start(agent)
    request = console.request(session)

    assert (request.rule, request.shown_facts) == ("whole", {"used": MASK})
    page = visitors.browser("operator").get(f"/inbox/{request.id}").text
    assert f"Is {MASK} weak?" in page
    assert "sesame" not in page + shown(console, api_as("operator"), session)


def test_it_is_masked_in_the_facts_of_a_call_that_a_rule_allows(console, queue):
    agent = console.add(doorman("sesame", echo, check=echo))
    queue.rules({"tool": "sign_in", "then": "allow"})
    console.start(agent)
    assert [each["facts"] for each in queue.audit("call.allowed")] == [{"used": MASK}]
