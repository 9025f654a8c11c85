"""Puts a conversation back in the queue, as a hand-over, if its holder leaves or stays silent.

The holder keeps it until someone else takes it, so the agent stays silent and a late answer counts.
"""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock, jobs
from agentconsole.core.jobs import Job
from agentconsole.core.problems import NotFound
from interventions import announcements
from interventions.models import (
    PRIORITIES,
    HeldConversation,
    Interrupt,
    Kind,
    Notice,
    Presence,
    Status,
)
from interventions.models.team import AWAY_AFTER
from interventions.notices import mailbox
from interventions.policy.terms import Terms
from interventions.requests import closing, opening
from interventions.routing import router
from sessions.actions.access import audit
from sessions.log.append import Log, locked_log
from sessions.log.events import ConversationHandedBack, ConversationTakenOver


def check(*session_ids: UUID, at: datetime | None = None) -> None:
    due_at = at or clock.now()
    checks = (Job(key=str(each), session_id=each, due_at=due_at) for each in session_ids)
    jobs.enqueue(CHECK, *checks)


def stop_checking(session_id: UUID) -> None:
    jobs.cancel(CHECK, str(session_id))


def access_changed(person: Person | None = None, **signal: Any) -> None:
    """After the commit, check the conversations of this person, or everyone's if teams changed."""
    held = HeldConversation.objects.filter(request=None, **({"holder": person} if person else {}))
    ids = held.order_by("pk").values_list("pk", flat=True)
    transaction.on_commit(lambda: check(*ids), robust=True)


def settle(log: Log, request: Interrupt, by: Person) -> None:
    """Give the conversation to the person who approved its request, or back to the agent."""
    if request.status == Status.APPROVED:
        log.append(ConversationTakenOver(by=by.name))
        audit("session.taken_over", log.session, by)
    else:
        log.append(ConversationHandedBack(by=by.name, note=request.comment))
        audit("session.handed_back", log.session, by, comment=request.comment)


def withdraw(log: Log, *, reason: str, by: str) -> None:
    queued = HeldConversation.objects.filter(session=log.session, request__isnull=False)
    if request_id := queued.values_list("request", flat=True).first():
        closing.cancel(log, reason=reason, by=by, only=[str(request_id)])


def _run(job: Job) -> None:
    """Return the conversation to the queue, or run again when that could first be due."""
    try:
        with locked_log(job.key) as log:
            if held := HeldConversation.objects.filter(session=log.session).first():
                held.session = log.session
                _review(log, held)
    except NotFound:
        return  # erased meanwhile


def _review(log: Log, held: HeldConversation) -> None:
    if held.request:
        _hurry(held, held.request)
        return
    due_at, reason = _next_lapse(held)
    if due_at > clock.now():
        check(held.pk, at=due_at)
        return
    asked = opening.open_request(
        log,
        Kind.HAND_OVER,
        _terms(held, reason),
        summary=f"Take over the conversation with {held.customer}",
        released_by=[held.holder_id],
    )
    HeldConversation.objects.filter(pk=held.pk).update(request=asked.interrupt_id)
    title = f"Your conversation with {held.customer} is back in the queue"
    mailbox.tell([held.holder], Notice.Kind.CONVERSATION, log.session, title, reason)
    announcements.changed("conversations")


def _next_lapse(held: HeldConversation) -> tuple[datetime, str]:
    """Return when the conversation counts as forgotten if nothing more happens, and why."""
    holder = held.holder
    if not (holder.may(Permission.DECIDE) and held.session.is_visible_to(holder)):
        return clock.now(), f"{holder.name} had this conversation, and may no longer answer it."
    # Taking over and answering show that someone is there, even with no console open.
    present_until = (held.answered_at or held.taken_at) + AWAY_AFTER
    if presence := Presence.objects.filter(person=holder).first():
        present_until = max(present_until, presence.online_until)
    lapses = [(present_until, f"{holder.name} had this conversation, and has left the console.")]
    if held.waiting_since:
        patience = timedelta(seconds=settings.CONFIG.unanswered_seconds)
        reason = f"{holder.name} has this conversation, and has not answered the customer."
        lapses.append((max(held.waiting_since, held.taken_at) + patience, reason))
    return min(lapses)


def _terms(held: HeldConversation, reason: str) -> Terms:
    if not held.waiting_since:
        return Terms(code="unattended", reason=reason)
    deadline = settings.CONFIG.unanswered_seconds
    return Terms(code="unattended", reason=reason, priority="high", deadline=deadline)


def _hurry(held: HeldConversation, request: Interrupt) -> None:
    """Give a request a higher priority and a deadline, if the customer has begun to wait."""
    if held.waiting_since and not request.deadline_at:
        terms = _terms(held, request.reason)
        request.change(
            stored_terms=terms.model_dump(mode="json"),
            rank=min(request.rank, PRIORITIES.index(terms.priority)),
            **opening.timing(terms, request.opened_at),
        )
        announcements.request_changed(request)
        router.route(request)  # it may have moved into a part of the queue that has been searched


CHECK = jobs.JobKind("held-conversation", _run, max_attempts=None)
