"""The customer's view of a log. Only what is named here is shown, so new events stay hidden."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, computed_field

from agentconsole.core import clock
from agentconsole.core.display.text import markdown
from agentconsole.core.problems import TooMany
from interventions.customer_chat.tokens import CustomerToken
from interventions.models import HeldConversation, Interrupt
from sessions.actions import send_message
from sessions.log.events import AgentReplied, Event, MessageReceived, TurnFinished, TurnStarted
from sessions.log.reading import read_events
from sessions.models import EventRow, Session, Status

MESSAGES_PER_MINUTE = 20
PAGE_SIZE = 100

_SPOKEN = (MessageReceived, AgentReplied, TurnFinished)

Author = Literal["customer", "agent", "person"]
Standing = Literal["working", "waiting_for_person", "with_person", "idle", "failed"]

_STANDINGS: dict[str, Standing] = {Status.IDLE: "idle", Status.FAILED: "failed"}


class Message(BaseModel):
    seq: int
    at: datetime
    author: Author
    text: str

    @computed_field(description="A reply's Markdown as safe HTML. Null for the customer's own.")  # type: ignore[prop-decorator]
    @property
    def html(self) -> str | None:
        return None if self.author == "customer" else str(markdown(self.text))


@dataclass(frozen=True)
class Stretch:
    messages: list[Message]
    through: int  # the `seq` to read on from
    more: bool


def read(session: Session, after: int) -> Stretch:
    found = read_events(session.id, after=after, types=_SPOKEN, limit=PAGE_SIZE)
    messages = [
        Message(seq=event.seq, at=event.at, author=said[0], text=said[1])
        for event in found
        if (said := _said(session, event)) and said[1].strip()
    ]
    return Stretch(messages, found[-1].seq if found else after, len(found) == PAGE_SIZE)


def standing(session: Session) -> Standing:
    if session.taken_over_by:
        is_queued = HeldConversation.objects.filter(session=session, request__isnull=False).exists()
        return "waiting_for_person" if is_queued else "with_person"
    if session.status not in _STANDINGS and _has_open_request(session):
        return "waiting_for_person"
    return _STANDINGS.get(session.status, "working")


def is_delayed(session: Session) -> bool:
    """Return True if a pause, an open breaker or a deploy holds the session or a sub-agent."""
    if session.status in _STANDINGS or session.taken_over_by:
        return False
    family = Session.objects.family(session.id)
    return family.filter(due_at__isnull=False).exclude(held_for="").exists()


def say(holder: CustomerToken, text: str) -> None:
    """Send a customer's message, within a rate limit.

    Each message may cost a model call, and anybody on the web can be a customer.
    """
    session = holder.session
    sent = EventRow.objects.filter(session=session, type=MessageReceived.type).order_by("-seq")
    oldest = sent.values_list("at", flat=True)[MESSAGES_PER_MINUTE - 1 :].first()
    if oldest and oldest > clock.now() - timedelta(minutes=1):
        raise TooMany(f"A customer may send {MESSAGES_PER_MINUTE} messages a minute.")
    send_message(session.id, text, by=holder.minted_by, author="customer")


def _has_open_request(session: Session) -> bool:
    """Return True if the session or one of its sub-agents has an open request.

    The status cannot tell, since a session also waits for callbacks, paused tools and running
    sub-agents.
    """
    level = [session.id]
    while level:
        if Interrupt.objects.open().filter(session__in=level).exists():
            return True
        busy = Session.objects.filter(parent__in=level, status=Status.WAITING)
        level = list(busy.values_list("id", flat=True))
    return False


def _said(session: Session, event: Event) -> tuple[Author, str] | None:
    match payload := event.payload:
        case MessageReceived(author="customer"):
            return "customer", payload.text
        case AgentReplied():
            return "person" if payload.by else "agent", payload.text
        case TurnFinished(by="") if payload.text and _ends_a_workflow(session, event):
            return "agent", payload.text
    return None


def _ends_a_workflow(session: Session, ending: Event) -> bool:
    """Return True if this event ends a workflow's turn.

    A workflow's answer is only in that event, while a model's is in its last reply.
    """
    starts = EventRow.objects.filter(session=session, type=TurnStarted.type, seq__lt=ending.seq)
    start = starts.order_by("-seq").first()
    return start is not None and start.event.payload == TurnStarted(workflow=True)
