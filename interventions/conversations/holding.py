"""What people do with a held conversation: list it, read it, and give it to someone else."""

from uuid import UUID

from agentconsole.accounts.models import Person, with_team_access
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams.lookup import colleagues
from agentconsole.core.problems import Conflict, Invalid
from interventions import announcements, notes
from interventions.conversations import returning
from interventions.models import HeldConversation, Notice
from interventions.notices import mailbox
from sessions.actions.access import audit, steering
from sessions.log.events import ConversationTakenOver
from sessions.models import Session

MAX_LISTED = 50


def held_by(person: Person) -> list[HeldConversation]:
    own = HeldConversation.objects.visible_to(person).filter(holder=person)
    return list(own.longest_wait_first()[:MAX_LISTED])


def mark_read(session_id: UUID, *, through: int, by: Person) -> None:
    """Record that the holder has seen the log up to `through`. A later message stays unread."""
    with steering(session_id, by, Permission.DECIDE) as log:
        own = HeldConversation.objects.filter(session=log.session, holder=by, unread__gt=0)
        if through >= log.session.last_message and own.update(unread=0):
            mailbox.withdraw_messages(log.session)
            announcements.changed("conversations")


def reassign(session_id: UUID, *, to: Person, by: Person, note: str = "") -> Session:
    """Give a held conversation to another person. Neither agent nor customer reads the note."""
    note = notes.checked_text(note, "note")
    with steering(session_id, by, Permission.SUPERVISE) as log:
        session, former = log.session, log.session.taken_over_by
        if not former:
            raise Conflict("The agent has this conversation, so there is nothing to reassign.")
        if not _may_hold(to, session):
            raise Invalid.field("to", f"{to.name} may not answer this conversation.")
        held = HeldConversation.objects.filter(session=session)
        if held.filter(holder=to, request=None).exists():
            raise Conflict(f"{to.name} already has this conversation.")
        returning.withdraw(log, reason=f"{by.name} gave it to {to.name}.", by=by.name)
        log.append(ConversationTakenOver(by=to.name, assigned_by="" if to == by else by.name))
        log.flush()
        held.update(note=note)
        audit("session.reassigned", session, by, comment=note, **{"from": former, "to": to.name})
        if to != by:
            title = f"{by.name} gave you the conversation with {held.get().customer}"
            mailbox.tell([to], Notice.Kind.CONVERSATION, session, title, note)
    return session


def possible_holders(session: Session, by: Person) -> list[str]:
    """Return the names of the people to whom this supervisor could give the conversation."""
    people = with_team_access(colleagues(by))
    return sorted(each.name for each in people if _may_hold(each, session))


def _may_hold(person: Person, session: Session) -> bool:
    return person.may(Permission.DECIDE) and session.is_visible_to(person)
