"""Keeps an outside conversation as a session, whose log has each of its messages once."""

from collections.abc import Sequence
from uuid import UUID

from django.db import IntegrityError, transaction

from agentconsole.accounts.models import Person
from agentconsole.core.fields import storable
from agentconsole.core.problems import Conflict
from agentconsole.runtime import jsontext, masking
from interventions.outside.models import Conversation
from interventions.outside.schemas import CallIn
from sessions.actions.conversation import customer_columns
from sessions.log.append import Log
from sessions.log.events import AgentReplied, MessageReceived, MessagesRead, ProposedCall
from sessions.models import Mode, Session, title_from

_REMEMBERED = 200

Said = tuple[str, str]  # a role and a text


def session_for(sent: CallIn, by: Person) -> UUID:
    name = jsontext.digest([by.pk, sent.agent, sent.conversation])
    known = Conversation.objects.filter(name=name).values_list("session_id", flat=True)
    if session_id := known.first():
        return session_id
    opening = next((text for role, text in _said(sent) if role == "user"), None)
    title = opening or masking.mask_in_text(sent.summary or sent.tool, sent.args, sent.secret)
    try:
        with transaction.atomic():
            session = Session.objects.create(
                agent=sent.agent,
                mode=Mode.OUTSIDE,
                title=title_from(title),
                metadata=sent.metadata,
                started_by=by,
            )
            return Conversation.objects.create(session=session, name=name).session_id
    except IntegrityError:  # a parallel call came first
        return known.get()


def record(log: Log, sent: CallIn, call: ProposedCall, by: Person) -> None:
    """Append the messages that are new, then the reply that makes the call."""
    _keep_customer(log, sent)
    conversation = Conversation.objects.get(session=log.session)
    said = _said(sent)
    digests = [jsontext.digest(each) for each in said]
    known = _overlap(conversation.recent, digests)
    new = said[known:]
    reply = new.pop()[1] if new and new[-1][0] == "assistant" else ""
    for role, text in new:
        log.append(
            MessageReceived(text=text, by=by.name) if role == "user" else AgentReplied(text=text)
        )
    if any(role == "user" for role, _ in new):
        log.append(MessagesRead())
    log.append(AgentReplied(text=reply, calls=(call,)))
    if known < len(said):
        conversation.recent = [*conversation.recent, *digests[known:]][-_REMEMBERED:]
        conversation.save(update_fields=["recent"])


def _said(sent: CallIn) -> list[Said]:
    return [
        (message.role, masking.mask_in_text(message.text, sent.args, sent.secret))
        for message in sent.messages
        if message.role in ("user", "assistant") and message.text.strip()
    ]


def _overlap(logged: Sequence[str], sent: Sequence[str]) -> int:
    """Count the sent messages that are already in the log.

    Either list may begin earlier in the conversation than the other.
    """
    for count in range(len(sent), 0, -1):
        shared = min(count, len(logged))
        if shared and logged[-shared:] == sent[count - shared : count]:
            return count
    return 0


def _keep_customer(log: Log, sent: CallIn) -> None:
    """Set the session's customer if it has none, and refuse a different one.

    Limits and erasure go by the session's customer, so it must never change.
    """
    columns = customer_columns(sent.customer.value() if sent.customer else None)
    known = log.session.customer_id
    if not known:
        log.update(**columns)
    elif columns and storable(columns["customer_id"]) != known:
        raise Conflict("This conversation is another customer's. Give each their own.")
