"""Reads the last messages of a request's conversation, with secret arguments masked."""

from dataclasses import replace

from agentconsole.runtime import masking
from interventions.context import loading
from interventions.context.loading import Said
from interventions.models import Interrupt
from sessions.models import Session


def conversation_of(interrupt: Interrupt) -> Session:
    """Return the session in which the customer writes: for a sub-agent, its root."""
    session = interrupt.session
    return (
        Session.objects.defer("checkpoint").get(id=session.root_id) if session.root_id else session
    )


def last_said(
    interrupt: Interrupt, conversation: Session, through: int | None = None
) -> list[Said]:
    """Return the end of the conversation, and after it the task that a sub-agent was given."""
    if conversation.id == interrupt.session_id:
        return _masked(
            interrupt, loading.last_said(conversation, through or interrupt.resolved_seq)
        )
    if interrupt.resolved_at:
        before = conversation.events.filter(at__lte=interrupt.resolved_at).order_by("-seq")
        through = before.values_list("seq", flat=True).first()
    task = loading.last_said(interrupt.session)[:1]
    return _masked(interrupt, [*loading.last_said(conversation, through), *task])


def unread(interrupt: Interrupt) -> list[Said]:
    """Return the customer's messages that the agent had not read when it asked."""
    if not interrupt.unread_message:
        return []
    session_id = interrupt.session.root_id or interrupt.session_id
    found = loading.from_the_customer(session_id, interrupt.read_through, interrupt.last_message)
    return _masked(interrupt, found)


def masked(interrupt: Interrupt, texts: list[str]) -> list[str]:
    session = interrupt.session
    secrets = loading.secret_values(session.id, session.root_id or session.id)
    secrets += interrupt.secret_args.values()
    return [masking.mask_in_text(each, {"": secrets}, [""]) for each in texts]


def _masked(interrupt: Interrupt, said: list[Said]) -> list[Said]:
    texts = masked(interrupt, [each.text for each in said]) if said else []
    return [replace(each, text=text) for each, text in zip(said, texts, strict=True)]
