"""Follows the messages that a customer writes while a call waits, which its agent has not read.

The session's row says whether there is one, so a call with none costs no query.
"""

from collections.abc import Sequence

from agentconsole.core.display.text import shortened
from agentconsole.core.problems import Conflict
from agentconsole.runtime.jsontext import JsonObject
from interventions import announcements, last_messages
from interventions.models import Interrupt
from interventions.routing import router
from sessions.log.append import Log
from sessions.log.events import Event, MessageReceived
from sessions.log.reading import read_events
from sessions.models import Session
from sessions.ports import Proposal

_QUOTED_CHARS = 200


def columns(log: Log, interrupt: Interrupt, proposed_seq: int) -> JsonObject:
    """Return the columns of a new request. The customer may have written before it opened."""
    newest, read_through = log.root.last_message, _read_through(log, proposed_seq)
    text = ""
    if newest > read_through:
        log.flush()
        (event,) = read_events(log.root.id, after=newest - 1, through=newest)
        assert isinstance(event.payload, MessageReceived)
        text = _quoted(event.payload, interrupt)
    return {"last_message": newest, "read_through": read_through, "unread_text": text}


def listen(log: Log, events: Sequence[Event]) -> None:
    """Put a new message on every open request of its conversation, sub-agents' too."""
    session = log.session
    newest = next((each for each in events if each.seq == session.last_message), None)
    if newest is None or newest.seq == 1 or session.root_id:
        return
    assert isinstance(newest.payload, MessageReceived)
    waiting = Interrupt.objects.open().filter(
        session__in=Session.objects.family(session.id), last_message__lt=newest.seq
    )
    for interrupt in waiting.select_related("session").defer("session__checkpoint"):
        was_in_a_storm = interrupt.storm_id is not None
        text = _quoted(newest.payload, interrupt)
        interrupt.change(last_message=newest.seq, unread_text=text, storm=None)
        announcements.request_changed(interrupt)
        if was_in_a_storm and not interrupt.assignee_id:
            router.route(interrupt)


def has_overtaken(log: Log, proposal: Proposal, approval: Interrupt | None) -> bool:
    """Return True if the customer wrote while an approved call, or a held one, waited to start."""
    if approval:
        is_unused = (approval.resolved_seq or 0) > proposal.started_seq
        return is_unused and log.root.last_message > approval.last_message
    is_held_write = proposal.was_held and proposal.effect != "read" and not proposal.started_seq
    return is_held_write and is_unread_since(log, proposal, 0)


def is_unread_since(log: Log, proposal: Proposal, seen: int) -> bool:
    """Return True if a message after `seen` was unread when this call was proposed."""
    return log.root.last_message > max(seen, _read_through(log, proposal.seq))


def require_seen(log: Log, interrupt: Interrupt, seen: int) -> None:
    """Refuse a yes from someone who has not had the customer's newest message before them."""
    # A sub-agent numbers its own events, and one of those says nothing about its root's messages.
    is_of_another_log = interrupt.session.root_id is not None and seen > log.root.last_seq
    if interrupt.unread_message and (seen < interrupt.unread_message or is_of_another_log):
        raise Conflict(
            f"The customer has written since: “{interrupt.unread_text}” Read that, then decide.",
            unread_message=interrupt.unread_message,
        )


def _read_through(log: Log, proposed_seq: int) -> int:
    """An outside agent, or a later turn, may read on while an earlier call still waits."""
    is_in_the_root = proposed_seq and log.session.root_id is None
    return min(log.root.read_through, proposed_seq) if is_in_the_root else log.root.read_through


def _quoted(message: MessageReceived, interrupt: Interrupt) -> str:
    text = message.text.strip() or ", ".join(file.name for file in message.files)
    (masked,) = last_messages.masked(interrupt, [text])
    return shortened(" ".join(masked.split()), _QUOTED_CHARS)
