"""A person answers the customer in the agent's place, and later hands the conversation back."""

from uuid import UUID

from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict
from sessions import ports, stopping
from sessions.actions.access import audit, steering
from sessions.actions.conversation import check_message
from sessions.log import events
from sessions.models import Session, Status


def take_over(session_id: UUID | str, *, by: Person) -> Session:
    with steering(session_id, by, Permission.DECIDE) as log:
        session = log.session
        if session.taken_over_by == by.name:
            return session
        if session.taken_over_by:
            _require_holder(session, by)
            ports.gate().attend(log, reason=f"{by.name} took the conversation.", by=by.name)
        elif session.status in (Status.RUNNING, Status.WAITING):
            stopping.stop(log, "preempted", by.name)
        log.append(events.ConversationTakenOver(by=by.name))
        audit("session.taken_over", session, by)
    return session


def answer_customer(session_id: UUID | str, text: str, *, by: Person) -> Session:
    """Send a person's answer to the customer in the agent's place.

    It uses the same events as an agent's answer, so the customer's client needs no change.
    """
    with steering(session_id, by, Permission.DECIDE) as log:
        _require_holder(log.session, by)
        check_message("text", text)
        ports.gate().attend(log, reason=f"{by.name} answered the customer.", by=by.name)
        log.append(events.MessagesRead())
        log.append(events.AgentReplied(text=text, by=by.name))
        log.append(events.TurnFinished(reason="completed", text=text, by=by.name))
        log.wake()
    return log.session


def hand_back(session_id: UUID | str, *, by: Person, note: str = "") -> Session:
    """Give the conversation back to the agent.

    The agent reads the note, and answers at once if the customer is still waiting.
    """
    with steering(session_id, by, Permission.DECIDE) as log:
        _require_holder(log.session, by)
        if note.strip():
            check_message("note", note)
        ports.gate().attend(log, reason=f"{by.name} handed the conversation back.", by=by.name)
        log.append(events.ConversationHandedBack(by=by.name, note=note))
        audit("session.handed_back", log.session, by, comment=note)
    return log.session


def _require_holder(session: Session, by: Person) -> None:
    if not session.taken_over_by:
        raise Conflict("The agent has this conversation. Take it over first.")
    if session.taken_over_by != by.name and not by.may(Permission.SUPERVISE):
        raise Conflict(f"{session.taken_over_by} has this conversation. Ask them or a supervisor.")
