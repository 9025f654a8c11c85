import re
from importlib import import_module

import pytest
from django.apps import apps

from agentconsole import Agent, Customer, hand_over
from agentconsole.accounts import people
from agentconsole.accounts.teams import changes as teams
from agentconsole.core import clock
from agentconsole.core.models import Job
from agentconsole.core.problems import Conflict, Forbidden, Invalid, NotFound
from agentconsole.providers import ScriptedModel, call
from interventions.conversations import holding
from interventions.customer_chat.conversation import standing
from interventions.inbox.queries.board import board
from interventions.models import HeldConversation, Notice
from interventions.routing import presence
from sessions import actions
from sessions.log import events
from tests.harness.timeline import words_of


@pytest.fixture
def model():
    return ScriptedModel(lambda request: "At your service.")


@pytest.fixture
def olga(console):
    return console.person("olga", "operator")


@pytest.fixture
def take(console, queue, model, olga):
    """Starts a conversation, in which the agent has answered, and has olga take it over."""
    console.add(Agent(name="chat", model=model))

    def take():
        session = console.start("chat", "Hello", customer=Customer("c-1", "Ana"))
        return console.settle(actions.take_over(session.id, by=olga))

    return take


def stay(queue, seconds, *present):
    """Let time pass while these people keep their consoles open."""
    for _ in range(seconds // 50):
        presence.seen([each.id for each in present])
        queue.wait(50)


def test_messages_are_counted_and_announced_until_the_holder_has_seen_them(
    console, queue, take, olga, mailoutbox
):
    olga.user.email = "olga@example.com"
    olga.user.save()
    session = console.send(take(), "Are you there?")
    first = session.last_seq
    console.send(session, "Check her address.", author="staff")
    console.send(session, "Hello?")
    queue.wait(2)

    assert [each.title for each in queue.notices("olga")] == ["2 unread messages from Ana"]
    assert mailoutbox == []
    holding.mark_read(session.id, through=first, by=olga)
    holding.mark_read(session.id, through=session.last_seq, by=console.person("supervisor"))
    assert holding.held_by(olga)[0].unread == 2

    holding.mark_read(session.id, through=session.last_seq, by=olga)
    (held,) = holding.held_by(olga)
    assert (held.unread, queue.notices("olga")) == (0, [])
    assert held.waiting_since == session.events.get(seq=first).at


def test_a_silent_holder_loses_the_conversation_to_a_colleague(console, queue, take, olga, model):
    session, omar = take(), queue.on_duty("omar", role="operator")
    presence.set_available(True, by=olga)
    stay(queue, 600, olga, omar)
    assert console.requests() == []  # the customer is not waiting

    console.send(session, "Are you there?")
    stay(queue, 250, olga, omar)
    assert (console.requests(), standing(session)) == ([], "with_person")
    stay(queue, 100, olga, omar)
    request = console.request(session)
    assert (request.kind, request.code, request.priority) == ("hand_over", "unattended", "high")
    assert (queue.assignee(request), standing(session)) == ("omar", "waiting_for_person")

    console.decide(request, by=omar)
    (held,) = holding.held_by(omar)
    assert (held.unread, held.request, holding.held_by(olga)) == (1, None, [])
    assert (clock.now() - held.waiting_since).total_seconds() > 300
    assert queue.notices("olga")[0].title == "omar now has your conversation with Ana"
    stay(queue, 250, omar)
    assert (console.requests(), len(model.requests)) == ([], 1)


def test_the_conversations_of_someone_who_left_return_one_by_one(console, queue, take, model):
    sessions = [take() for _ in range(5)]
    queue.wait(70)
    assert console.requests() == []
    queue.wait(10)
    returned = console.requests()
    assert [(each.priority, each.deadline_at, each.storm) for each in returned] == [
        ("normal", None, None)
    ] * 5
    assert "has left the console" in returned[0].reason

    console.send(sessions[0], "Anyone?")
    queue.wait(1)
    assert console.request(sessions[0]).priority == "high"
    queue.wait(301)
    assert console.request(sessions[0]).escalated_at

    console.decide(console.request(sessions[0]), "reject", comment="Say sorry.")
    assert "Say sorry." in model.requests[-1].messages[-1].text
    assert console.ending(sessions[0]).text == "At your service."
    assert HeldConversation.objects.count() == 4


@pytest.mark.parametrize("act", ["answer", "hand back", "take", "reassign"])
def test_attending_to_a_returned_conversation_withdraws_its_request(
    console, queue, take, olga, act
):
    session, boss = console.send(take(), "Anyone?"), console.person("supervisor")
    queue.wait(80)
    request = console.request(session)
    {
        "answer": lambda: actions.answer_customer(session.id, "Sorry!", by=olga),
        "hand back": lambda: actions.hand_back(session.id, by=olga),
        "take": lambda: actions.take_over(session.id, by=boss),
        "reassign": lambda: holding.reassign(session.id, to=olga, by=boss),
    }[act]()
    queue.wait(5)

    assert console.requests() == []
    with pytest.raises(Conflict, match="withdrawn"):
        console.decide(request)
    assert Job.objects.filter(key=str(session.id)).exists() == (act != "hand back")


def test_a_stop_does_not_take_a_forgotten_customer_off_the_queue(console, queue, take):
    session = console.send(take(), "Anyone?")
    queue.wait(80)
    console.cancel(session)
    queue.wait(1)
    assert console.request(session).code == "unattended"


def test_a_supervisor_reassigns_with_a_note_that_only_staff_read(
    console, queue, take, olga, api_as, session_page
):
    session, omar = take(), console.person("omar", "operator")
    boss = console.person("supervisor")
    with pytest.raises(Forbidden):
        holding.reassign(session.id, to=omar, by=olga)
    with pytest.raises(Invalid, match="may not answer"):
        holding.reassign(session.id, to=console.person("auditor"), by=boss)
    body = {"to": "omar", "note": "A regular"}
    api = api_as("supervisor")
    sent = [api.post(f"sessions/{session.id}/reassign", body) for _ in "12"]

    assert [each.status_code for each in sent] == [202, 409]
    assert queue.notices("omar")[0].path == f"/sessions/{session.id}"
    assert queue.audit("session.reassigned")[0]["from"] == "olga"
    assert "gave this conversation to omar: A regular" in words_of(session_page(session))
    assert "A regular" not in str(console.events(session))
    with pytest.raises(Conflict, match="omar has this conversation"):
        actions.answer_customer(session.id, "Still me", by=olga)


def test_a_conversation_stays_within_its_team(console, queue, take, olga):
    session = console.send(take(), "Anyone?")
    admin, stranger = console.person("admin"), console.person("supervisor2")
    queue.on_duty("supervisor2")
    assert len(board(stranger).conversations) == 1

    teams.add_team("Chat", agents=["chat"], by=admin)
    queue.wait(1)
    olga, stranger = people.find_person("olga"), people.find_person("supervisor2")
    request = console.request(session)
    assert "may no longer answer" in request.reason
    assert queue.assignee(request) is None
    assert (holding.held_by(olga), queue.notices("olga")) == ([], [])
    assert board(stranger).conversations == []
    with pytest.raises(NotFound):
        holding.reassign(session.id, to=stranger, by=stranger)
    with pytest.raises(Invalid):
        holding.reassign(session.id, to=stranger, by=admin)


def test_deleting_a_session_takes_its_conversation_and_notices_along(console, queue, take):
    session = console.send(take(), "Anyone?")
    queue.wait(80)
    session.delete()
    queue.wait(1)
    assert (HeldConversation.objects.count(), Notice.objects.count()) == (0, 0)


def test_a_hand_over_reads_as_one_and_the_wait_counts_from_the_customers_message(
    console, queue, olga, session_page
):
    script = ["Hello.", call(hand_over, reason="She asked."), "Back again."]
    session = console.start(Agent(name="shop", model=ScriptedModel(script), tools=[hand_over]))
    console.send(session, "A person, please")
    queue.wait(30)
    console.decide(console.request(session), by=olga)

    page = words_of(session_page(session))
    assert "Handed over" in page
    assert not re.search("Cancelled|[Ii]nterrupted", page)
    assert "shop replies to the customer at once" in page
    (held,) = holding.held_by(olga)
    assert (held.unread, (held.taken_at - held.waiting_since).seconds) == (1, 30)

    console.settle(actions.answer_customer(session.id, "Here I am.", by=olga))
    assert "shop says nothing until the customer writes again" in words_of(session_page(session))
    console.settle(actions.hand_back(session.id, by=olga))
    assert console.events(session, events.AgentReplied)[-1].text == "Here I am."


def test_a_conversation_that_moves_up_the_queue_is_routed_to_someone_who_was_full(
    console, queue, take
):
    older, session = queue.request(), take()
    queue.wait(200)
    returned = console.request(session)
    queue.wait(20)
    queue.on_duty("operator", capacity=1)
    assert (queue.assignee(older), queue.assignee(returned)) == ("operator", None)

    console.send(session, "Anyone?")
    queue.wait(1)
    assert queue.fresh(returned).priority == "high"
    console.decide(older)
    queue.wait(1)
    assert queue.assignee(returned) == "operator"


def test_an_upgrade_queues_only_the_conversations_whose_customer_is_waiting(console, queue, take):
    take()
    waiting = console.send(take(), "Anyone?")
    columns = ("pk", "holder", "taken_at", "waiting_since", "unread")
    before = set(HeldConversation.objects.values_list(*columns))
    HeldConversation.objects.all().delete()
    Job.objects.all().delete()

    import_module("interventions.migrations.0011_list_held_conversations").list_held(apps, None)
    assert set(HeldConversation.objects.values_list(*columns)) == before
    queue.wait(80)
    assert console.request().session_id == waiting.id
