"""The customer writes while a call waits."""

import threading
from importlib import import_module

import pytest
from click.testing import CliRunner
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agentconsole import Agent, Context, Rejected, Workflow, tool
from agentconsole.cli.run.prompts import Prompter
from agentconsole.core.problems import Conflict, Forbidden
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import UserMessage
from interventions.controls import pauses
from interventions.models import Interrupt
from interventions.outside import attempts, proposing
from interventions.outside.schemas import CallIn, Claim
from interventions.requests import batches, giving_back, unread
from sessions import actions
from sessions.log.append import locked_log
from sessions.log.events import MessageReceived
from sessions.log.reading import read_events
from sessions.models import Session
from sessions.ports import Proposal

STOP = "Do not send the money"


@pytest.fixture
def shop(console, queue):
    """Starts an agent whose model gives these replies, and has the queue's tools."""

    def start(*replies, name="shop", tools=queue.tools):
        start.model = ScriptedModel(list(replies))
        return console.start(Agent(name=name, model=start.model, tools=tools))

    return start


def refund(amount="50"):
    return call("refund", order_id="7", amount=amount)


def write(console, session, text=STOP, **options):
    """Returns the message's `seq`."""
    console.send(session, text, **options)
    return read_events(session.id, types=[MessageReceived])[-1].seq


def has_read(model, text=STOP):
    last = model.requests[-1].messages[-1]
    return isinstance(last, UserMessage) and last.text == text


def give_back(console, request, by="operator", **options):
    given = giving_back.give_back(request.id, by=console.person(by), **options)
    console.settle()
    return given


def pause(console):
    pauses.pause("tool", "refund", by=console.person("supervisor"))

    def resume():
        pauses.resume("tool", "refund", by=console.person("supervisor"))
        console.settle()

    return resume


@pytest.mark.parametrize(
    "body", [{"action": "approve"}, {"action": "modify", "args": {"order_id": "7", "amount": "5"}}]
)
def test_a_yes_is_refused_until_the_message_has_been_seen(console, queue, shop, api_as, body):
    session, api = shop(refund(), "Done."), api_as("operator")
    url, before = f"interrupts/{console.request().id}", session.last_seq
    assert api.get(url).json()["unread_message"] is None

    seq = write(console, session)

    assert api.get(url).json()["unread_message"] == seq
    refusal = api.post(f"{url}/decision", body | {"seen": before})
    assert (refusal.status_code, refusal.json()["unread_message"]) == (409, seq)
    assert STOP in refusal.json()["detail"]
    assert queue.paid == []
    assert api.post(f"{url}/decision", body | {"seen": seq}).status_code == 200
    console.settle()
    assert len(queue.paid) == 1


def test_a_rejection_and_a_program_that_sends_no_seen_are_served(console, queue, shop):
    write(console, shop([refund("1"), refund("2")], "Done."))
    first, second = console.requests()
    console.decide(first, "reject", seen=1)
    console.decide(second)
    assert queue.paid == [2]


def test_a_message_from_staff_is_not_the_customer_s(console, shop):
    write(console, shop(refund(), "Done."), author="staff")
    assert console.request().unread_message is None


def test_a_message_that_came_while_the_model_wrote_the_call_is_unread(console, queue):
    is_writing, has_written = threading.Event(), threading.Event()

    def slowly(request):
        is_writing.set()
        has_written.wait(60)
        return refund()

    agent = Agent(name="slow", model=ScriptedModel(slowly), tools=queue.tools)
    session = console.start(agent, settle=False)
    is_writing.wait(60)
    seq = write(console, session, settle=False)
    has_written.set()

    request = console.request(console.settle(session))
    assert (request.unread_message, request.unread_text) == (seq, STOP)


def test_a_call_that_is_given_back_can_be_made_again_after_the_message(console, queue, shop):
    session = shop([refund("1"), refund("2")], refund("1"), "Done.")
    write(console, session, "Only the first, please")

    given = give_back(console, console.requests()[0], comment="They narrowed it")

    assert given.was_given_back
    assert has_read(shop.model, "Only the first, please")
    for result in console.results(session):
        assert result.outcome == "cancelled"
        assert "customer has written again" in result.result
        assert "They narrowed it" in result.result
    again = console.request()
    assert again.unread_message is None
    assert "same_call_rejected" not in [each.code for each in again.context.checks]
    assert [each["actor"] for each in queue.audit("interrupt.given_back")] == ["operator"] * 2
    with pytest.raises(Conflict, match="operator has already given this request back"):
        console.decide(given)
    console.decide(again)
    assert queue.paid == [1]


def test_giving_back_takes_a_message_and_the_right_to_reject(console, queue, shop):
    queue.rules({"skill": "refunds"})
    session = shop(refund(), "Done.")
    with pytest.raises(Conflict, match="only if the customer has written"):
        give_back(console, console.request())
    write(console, session)
    with pytest.raises(Forbidden, match="refunds skill"):
        give_back(console, console.request())


def test_a_message_to_the_root_reaches_a_sub_agent_s_request(console, queue, shop):
    reads = [call("find_order", order_id=str(n)) for n in range(4)]
    clerk = Agent(name="clerk", model=ScriptedModel([reads, refund()]), tools=queue.tools)
    helper = Agent(name="helper", model=ScriptedModel([call("clerk", task="Pay")]), tools=[clerk])
    root = shop(call("helper", task="Help"), "I have stopped.", tools=[helper])
    before = root.last_seq

    seq = write(console, root)

    request = console.request()
    assert request.unread_message == seq
    assert request.session.last_seq > seq
    for stale in (before, request.session.last_seq):
        with pytest.raises(Conflict, match=STOP):
            console.decide(request, seen=stale)
    give_back(console, request)
    assert has_read(shop.model)
    assert "gave its call back" in console.results(root)[0].result
    assert {each.status for each in Session.objects.all()} == {"idle"}
    assert queue.paid == []


def test_a_workflow_s_call_is_given_back_as_a_rejection_and_its_next_turn_has_the_message(
    console, queue
):
    def pay(ctx: Context, message: str) -> str:
        if message == STOP:
            return "Stopped."
        try:
            return ctx.call(queue.tools[0], order_id="7", amount="50")
        except Rejected:
            return "Not paid."

    session = console.start(Workflow(name="pay", function=pay))
    write(console, session)

    give_back(console, console.request())

    answers = [each.text for each in console.events(session) if each.type == "turn.finished"]
    assert (answers, queue.paid) == (["Not paid.", "Stopped."], [])


def test_the_answer_to_a_question_needs_the_message_seen_too(console, shop):
    session = shop(call("ask_limit"), "Done.")
    seq = write(console, session)
    with pytest.raises(Conflict, match=STOP):
        console.decide(console.request(), "answer", value=5, seen=seq - 1)
    assert console.decide(console.request(), "answer", value=5, seen=seq).status == "answered"


def test_the_second_approver_must_see_it_and_is_told_that_the_first_did_not(
    console, queue, shop, client
):
    queue.rules({"approvals": 2})
    session = shop(refund(), "Done.")
    request = console.request()
    console.decide(request, by="operator1", seen=session.last_seq)
    queue.wait(600)

    seq = write(console, session)

    client.force_login(console.person("operator2").user)
    assert "operator1 approved before this." in client.get(f"/inbox/{request.id}").text
    with pytest.raises(Conflict, match=STOP):
        console.decide(request, by="operator2", seen=seq - 1)
    console.decide(request, by="operator2", seen=seq)
    assert queue.paid == [50]


def test_it_leaves_its_storm_and_no_batch_decides_it(console, queue, client):
    sessions = [queue.refund(amount) for amount in range(1, 6)]
    write(console, sessions[0])
    queue.refund(6)

    requests = console.requests()
    assert [each.storm_id is None for each in requests] == [True] + [False] * 5
    client.force_login(console.person().user)
    assert STOP in client.get("/inbox").text
    rows = [(each.id, 1) for each in requests[:2]]
    results = batches.decide_many(rows, "approve", by=console.person())
    assert [each.problem and each.problem.status for each in results] == [409, None]


def test_a_deadline_escalates_it_where_it_would_have_allowed_it(console, queue, shop):
    queue.rules({"deadline": "1m", "on_timeout": "allow"})
    write(console, shop(refund(), "Done."))
    queue.wait(61)
    assert console.request().escalated_at
    assert queue.paid == []


@pytest.mark.parametrize("way", ["approved", "allowed", "allowed at its deadline"])
@pytest.mark.parametrize("writes", [True, False])
def test_a_held_call_is_asked_about_again_if_the_customer_wrote(console, queue, shop, way, writes):
    if way == "allowed":
        queue.rules({"then": "allow"})
        resume, session = pause(console), shop(refund(), "Done.")
    else:
        queue.rules({"deadline": "1m", "on_timeout": "allow"})
        session, resume = shop(refund(), "Done."), pause(console)
        console.decide(console.request()) if way == "approved" else queue.wait(61)
    seq = writes and write(console, session)

    resume()

    if writes:
        assert queue.paid == []
        request = console.request()
        assert request.unread_message == seq
        assert "The customer wrote while this call was waiting" in request.reason
        console.decide(request, seen=seq)
    assert (queue.paid, console.requests()) == ([50], [])


def test_a_held_call_runs_if_its_approver_had_seen_the_message(console, queue, shop):
    seq = write(console, shop(refund(), "Done."))
    resume = pause(console)
    console.decide(console.request(), seen=seq)
    resume()
    assert queue.paid == [50]


def test_running_a_write_again_is_asked_about_again_too(console, queue, shop):
    queue.failures.append(TimeoutError())
    session = shop(refund(), "Done.")
    console.decide(console.request())
    resume = pause(console)
    console.decide(console.request())
    write(console, session)
    resume()
    assert (console.request().kind, queue.paid) == ("unknown_outcome", [50])


def test_a_grant_covers_no_call_with_a_message_that_its_giver_has_not_seen(console, queue):
    def pay(ctx: Context, message: str) -> str:
        ctx.call(queue.tools[0], order_id="7", amount="3")
        ctx.call(queue.tools[0], order_id="7", amount="2")
        ctx.receive("go")
        return ctx.call(queue.tools[0], order_id="7", amount="1")

    session = console.start(Workflow(name="pay", function=pay))
    console.decide(console.request(), grant=True, seen=write(console, session, "Please hurry"))
    assert queue.paid == [3, 2]

    seq = write(console, session)
    actions.deliver_callback(session.id, "go", None, by=console.person("service"))

    assert console.request(console.settle(session)).unread_message == seq
    assert queue.paid == [3, 2]


@pytest.mark.parametrize("state", ["open", "approved", "allowed"])
def test_an_outside_call_is_overtaken_by_a_message_that_comes_with_a_later_one(
    console, queue, state
):
    def propose(key, *said):
        messages = [{"role": "user", "content": each} for each in said]
        sent = {"agent": "bot", "conversation": "c", "tool": key, "key": key, "args": {}}
        return proposing.propose(CallIn(**sent, messages=messages), by=service)[0].beginning

    service = console.person("service")
    if state == "allowed":
        queue.rules({"then": "allow", "agent": "bot", "outside": True})
    first = propose("refund", "Refund me")
    if state == "approved":
        console.decide(first)

    second = propose("note", "Refund me", STOP)

    assert second.unread_message is None
    waiting = attempts.start(first.id, by=service)
    assert waiting.unread_text == STOP
    give_back(console, waiting)
    assert "customer has written again" in attempts.start(first.id, by=service).text
    console.decide(second)
    assert isinstance(attempts.start(second.id, by=service), Claim)


def test_at_a_terminal_a_message_that_came_after_the_prompt_is_shown_before_a_yes_counts(
    console, queue, shop
):
    session = shop(refund(), "I have stopped.")
    shown = console.request()
    write(console, session)

    with CliRunner().isolation("a\n\nb\n\n") as (*_, screen):
        Prompter(console.person()).offer(shown)
        assert f"unread by the agent: {STOP}" in screen.getvalue().decode()

    console.settle()
    assert (has_read(shop.model), queue.paid) == (True, [])


def test_a_secret_that_the_customer_repeats_is_masked(console, shop, client):
    write(console, shop(call("charge", card="4242-4242", amount=5)), "Not 4242-4242!")
    client.force_login(console.person().user)
    assert console.request().unread_text == "Not ••••••!"
    assert "4242-4242" not in client.get("/inbox").text


def test_finding_out_that_nothing_is_unread_takes_no_query(console, shop):
    session = shop(refund())
    request = console.request()
    held = Proposal(
        call_id="", tool="", effect="write", args={}, schema={}, summary="", was_held=True
    )
    with locked_log(session.id) as log, CaptureQueriesContext(connection) as queries:
        assert not unread.has_overtaken(log, held, None)
        assert unread.columns(log, request, 0)["unread_text"] == ""
        unread.listen(log, [])
    assert len(queries) == 0


def test_a_fork_of_a_workflow_keeps_its_unread_message(console, queue):
    @tool
    def close_account() -> None: ...

    def close(ctx: Context, message: str) -> None:
        ctx.call(close_account)

    session = console.start(Workflow(name="close", function=close))
    seq = write(console, session)
    fork = console.settle(actions.fork(session.id, by=console.person("admin")))
    assert console.request(fork).unread_message == seq


def test_an_upgrade_finds_the_messages_that_are_already_waiting(console, queue):
    def columns():
        return [(e.unread_message, e.unread_text, e.read_through) for e in console.requests()]

    write(console, queue.refund(1))
    queue.refund(2)
    expected = columns()
    Session.objects.update(last_message=0, read_through=0)
    Interrupt.objects.update(last_message=0, read_through=0, unread_text="")

    import_module("interventions.migrations.0005_unread_messages").find_unread_messages(apps, None)

    assert columns() == expected
