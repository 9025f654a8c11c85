"""Keeps an outside conversation as a session, whose log has each message and result once."""

from collections.abc import Sequence
from operator import contains
from uuid import UUID

from django.db import IntegrityError

from agentconsole.accounts.models import Person
from agentconsole.runtime import jsontext, masking
from interventions import session_customer
from interventions.outside import sent_results
from interventions.outside.messages import Said, SentResult
from interventions.outside.models import Conversation
from interventions.outside.schemas import MAX_MESSAGES, CallIn
from interventions.outside.secret_values import SecretValues
from interventions.outside.sent_results import NewResult
from sessions.log.append import Log, new_log
from sessions.log.events import AgentReplied, MessageReceived, MessagesRead, ProposedCall
from sessions.models import Mode, Session, title_from

_REMEMBERED = 200


def session_for(sent: CallIn, by: Person) -> UUID:
    name = jsontext.digest([by.pk, sent.agent, sent.conversation])
    known = Conversation.objects.filter(name=name).values_list("session_id", flat=True)
    if session_id := known.first():
        return session_id
    opening = next((e.text for e in sent.history if isinstance(e, Said) and e.role == "user"), "")
    title = masking.mask_in_text(opening or sent.summary or sent.tool, sent.args, sent.secret)
    session = Session(
        agent=sent.agent,
        mode=Mode.OUTSIDE,
        title=title_from(title),
        metadata=sent.metadata,
        started_by=by,
    )
    try:
        with new_log(session):
            return Conversation.objects.create(session=session, name=name).session_id
    except IntegrityError:  # a parallel call came first
        return known.get()


def record(log: Log, sent: CallIn, call: ProposedCall, by: Person, secrets: SecretValues) -> bool:
    """Append the messages and results that are new, then the reply that makes the call.

    Return whether any result was new.
    """
    session_customer.keep(log, sent.customer.value() if sent.customer else None)
    conversation = Conversation.objects.get(session=log.session)
    said = {at: each for at, each in enumerate(sent.history) if isinstance(each, Said)}
    digests = [_digests(each, secrets) for each in said.values()]
    known = max(_overlap(conversation.recent, digests), _retold(conversation.recent, digests))
    new_messages = dict(list(said.items())[known:])
    unseen = sent_results.unseen(sent.history, conversation.results, known)
    new_results = sent_results.unguarded(log.session.id, sent.history, unseen, secrets)
    new: dict[int, Said | NewResult] = {**new_messages, **new_results}
    reply = _append(log, [new[at] for at in sorted(new)], by, secrets)
    log.append(AgentReplied(text=reply, calls=(call,)))
    if new_messages or unseen:
        conversation.recent += [jsontext.digest([e.role, e.text]) for e in new_messages.values()]
        conversation.results += [
            each.digest
            for at, each in enumerate(sent.history)
            if at in unseen and isinstance(each, SentResult)
        ]
        del conversation.recent[:-_REMEMBERED], conversation.results[: -2 * MAX_MESSAGES]
        conversation.save(update_fields=["recent", "results"])
    return bool(new_results)


def _append(log: Log, new: Sequence[Said | NewResult], by: Person, secrets: SecretValues) -> str:
    """An assistant's text goes with the call that follows it. Return the text that has none yet."""
    reply = ""
    for entry in new:
        if isinstance(entry, NewResult):
            sent_results.append(log, entry, reply, secrets)
        elif reply:
            log.append(AgentReplied(text=reply))
        reply = ""
        match entry:
            case Said("user", text):
                log.append(MessageReceived(text=secrets.mask(text), by=by.name))
            case Said("assistant", text):
                reply = secrets.mask(text)
    if any(isinstance(each, Said) and each.role == "user" for each in new):
        log.append(MessagesRead())
    return reply


def _digests(said: Said, secrets: SecretValues) -> set[str]:
    """Release 0.1.0 took the digest after it had masked the secrets of the call at hand."""
    return {jsontext.digest([said.role, text]) for text in secrets.forms_of(said.text)}


def _overlap(logged: Sequence[str], sent: Sequence[set[str]]) -> int:
    """Count the sent messages that are already in the log.

    Either list may begin earlier in the conversation than the other.
    """
    for count in range(len(sent), 0, -1):
        shared = min(count, len(logged))
        if shared and all(map(contains, sent[count - shared : count], logged[-shared:])):
            return count
    return 0


def _retold(logged: Sequence[str], sent: Sequence[set[str]]) -> int:
    """Count the logged messages in a history that is sent again from the conversation's start.

    The log may not end with them: a call can come late, or after the messages of a sub-agent.
    """
    if not (0 < len(logged) < _REMEMBERED and sent and logged[0] in sent[0]):
        return 0
    count = 0
    for digest in logged:
        count += count < len(sent) and digest in sent[count]
    return count
