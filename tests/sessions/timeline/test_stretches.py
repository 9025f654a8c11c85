import random
from uuid import UUID

import pytest

from agentconsole import Agent
from agentconsole.providers import ScriptedModel
from sessions.log import events
from sessions.log.append import locked_log
from sessions.timeline import items, stretches


def random_turns(dice, turns):
    """Reads, parallel calls that end in any order, requests, and messages in the midst of them."""
    for turn in range(turns):
        yield events.MessageReceived(text=f"Message {turn}")
        yield events.TurnStarted()
        for step in range(dice.randrange(6)):
            ids = [f"c{turn}-{step}-{n}" for n in range(dice.choice([1, 1, 3]))]
            calls = tuple(events.ProposedCall(id=i, tool="look", arguments="{}") for i in ids)
            yield events.AgentReplied(text=dice.choice(["", "", "So."]), calls=calls)
            for call_id in dice.sample(ids, len(ids)):
                if dice.random() < 0.3:
                    about = {"kind": "approval", "code": "c", "reason": "r", "call_id": call_id}
                    request_id = str(UUID(int=dice.getrandbits(128)))
                    yield events.InterruptOpened(interrupt_id=request_id, **about)
                    for _ in range(dice.randrange(5)):
                        yield events.MessageReceived(text="Still there?")
                    yield events.InterruptResolved(interrupt_id=request_id, outcome="approved")
                yield events.CallStarted(call_id=call_id)
                yield events.CallFinished(call_id=call_id, tool="look")
            yield events.MessagesRead()
        yield events.AgentReplied(text="Done.")
        yield events.TurnFinished(reason="completed", text="Done.")


@pytest.fixture
def logged(console):
    def logged(payloads):
        session = console.start(Agent(name="clerk", model=ScriptedModel(["Hello."])))
        with locked_log(session.id, wakes=False) as log:
            for payload in payloads:
                log.append(payload)
        return log.session

    return logged


def facts(rows):
    """What a reader learns from the rows, however the reads among them are folded."""
    return [
        fact
        for row in rows
        for fact in (
            [(call.id, call.look.word, len(call.requests)) for call in row.calls]
            if isinstance(row, items.Calls)
            else [(row.kind, row.seq)]
        )
    ]


def whole(session, through):
    return stretches.ending_at(session.id, through, size=through).items


@pytest.mark.parametrize("seed", range(3))
def test_paging_backwards_tells_everything_once_and_every_call_whole(logged, seed):
    session = logged(random_turns(random.Random(seed), 12))
    shown, through = [], session.last_seq
    while through:
        stretch = stretches.ending_at(session.id, through, size=7)
        shown, through = stretch.items + shown, stretch.start - 1

    assert facts(shown) == facts(whole(session, session.last_seq))


@pytest.mark.parametrize("seed", range(3))
def test_a_page_updated_after_every_event_equals_a_fresh_one(logged, seed):
    session = logged(random_turns(random.Random(seed), 6))
    shown = []
    for through in range(1, session.last_seq + 1):
        # As static/js/session/steps.js chooses it.
        anchors = [row.seq for row in shown if row.is_anchor][-3:]
        anchor = min([*anchors, *(row.seq for row in shown if not row.is_settled)], default=1)
        stretch = stretches.since(session.id, anchor, through)
        shown = [row for row in shown if row.seq < stretch.start] + stretch.items

        assert facts(shown) == facts(whole(session, through))


def test_a_session_of_5000_events_costs_the_queries_and_the_bytes_of_a_short_one(
    logged, session_page, django_assert_max_num_queries
):
    short, long = (logged(random_turns(random.Random(0), turns)) for turns in (8, 260))
    assert long.last_seq > 5000 > 20 * short.last_seq
    with django_assert_max_num_queries(30) as few:
        small = session_page(short)

    with django_assert_max_num_queries(len(few) + 1):  # one call may begin further back
        large = session_page(long)

    assert len(large) < 2 * len(small)


def test_a_result_whose_call_began_too_far_back_still_shows(logged):
    call = events.ProposedCall(id="old", tool="pay", arguments="{}")
    chatter = [events.MessageReceived(text="Hello?")] * (stretches.MAX_EVENTS + 100)
    late = events.CallFinished(call_id="old", tool="pay", result="Paid")
    session = logged([events.AgentReplied(calls=(call,)), *chatter, late])

    rows = stretches.ending_at(session.id, session.last_seq).items

    assert len(rows) == stretches.PAGE_EVENTS
    assert (rows[-1].only.name, rows[-1].only.result) == ("pay", "Paid")
