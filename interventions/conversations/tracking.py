"""Follows who holds each conversation, and how long its customer has waited for an answer."""

from collections.abc import Sequence
from datetime import datetime

from django.template.defaultfilters import pluralize

from agentconsole.accounts.models import Person
from interventions import announcements
from interventions.conversations import returning
from interventions.models import HeldConversation, Notice
from interventions.notices import mailbox
from sessions.log import events
from sessions.log.append import Log
from sessions.log.events import Event
from sessions.log.reading import read_events
from sessions.models import Session

_LOOK_BACK = 2_000  # events, in search of the messages that the agent left unanswered
_ABOUT_ANSWERS = (
    events.MessageReceived,
    events.MessagesRead,
    events.TurnStarted,
    events.TurnFinished,
)


def listen(log: Log, appended: Sequence[Event]) -> None:
    session = log.session
    if session.taken_over_by:
        _follow(session, appended)
    elif any(isinstance(each.payload, events.ConversationHandedBack) for each in appended):
        HeldConversation.objects.filter(session=session).delete()
        mailbox.withdraw_messages(session)
        returning.stop_checking(session.id)
        announcements.changed("conversations")


def _follow(session: Session, appended: Sequence[Event]) -> None:
    held = HeldConversation.objects.filter(session=session).first()
    has_changed = has_news = False
    for event in appended:
        match payload := event.payload:
            case events.ConversationTakenOver():
                held = _taken_over(session, event, payload, former=held)
            case events.MessageReceived(author="customer") if held:
                held.waiting_since, held.unread = held.waiting_since or event.at, held.unread + 1
                has_news = True
            case events.TurnFinished() if held and payload.by:
                held.answered_at, held.waiting_since, held.unread = event.at, None, 0
            case events.InterruptResolved(interrupt_id=pk) if held and pk == str(held.request_id):
                held.request = None
            case _:
                continue
        has_changed = True
    if not (held and has_changed):
        return
    held.session = session
    held.save()
    mailbox.withdraw_messages(session)
    if has_news and held.unread:
        title = f"{held.unread} unread message{pluralize(held.unread)} from {held.customer}"
        mailbox.tell([held.holder], Notice.Kind.MESSAGE, session, title)
    returning.check(session.id)
    announcements.changed("conversations")


def _taken_over(
    session: Session,
    event: Event,
    taken: events.ConversationTakenOver,
    *,
    former: HeldConversation | None,
) -> HeldConversation | None:
    holder = Person.objects.filter(user__username=taken.by).first()
    if holder is None:
        return None
    if former and former.holder != holder and former.holder.name != taken.assigned_by:
        title = f"{holder.name} now has your conversation with {former.customer}"
        mailbox.tell([former.holder], Notice.Kind.CONVERSATION, session, title)
    unanswered = _unanswered(session, event.seq)
    return HeldConversation(
        session=session,
        holder=holder,
        taken_at=event.at,
        assigned_by=taken.assigned_by,
        waiting_since=min(unanswered, default=None),
        unread=len(unanswered),
    )


def _unanswered(session: Session, through: int) -> list[datetime]:
    """Return the times of the customer's messages that no finished turn has answered."""
    read: list[datetime] = []
    unread: list[datetime] = []
    after = max(0, through - _LOOK_BACK)
    for event in read_events(session.id, after=after, through=through, types=_ABOUT_ANSWERS):
        match event.payload:
            case events.MessageReceived(author="customer"):
                unread.append(event.at)
            case events.MessagesRead() | events.TurnStarted():
                read, unread = read + unread, []
            case events.TurnFinished(reason="completed" | "max_steps"):
                read = []
    return read + unread
