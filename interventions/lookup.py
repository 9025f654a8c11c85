"""Finds a request, to read it or to change it."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from uuid import UUID

from django.db.models import Case, F, QuerySet, Value, When

from agentconsole.accounts.models import Person
from agentconsole.core.db import sql
from agentconsole.core.db.database import OUTAGES
from agentconsole.core.problems import Conflict, NotFound
from interventions.models import PRIORITIES, Interrupt, Kind, Status
from interventions.models.interrupts import InterruptQuerySet
from sessions.actions import record_view
from sessions.files import StoredEvidence
from sessions.log.append import Log, locked_log
from sessions.models import CallRecord, Session

logger = logging.getLogger(__name__)

InterruptId = UUID | str
Row = TypeVar("Row", Interrupt, CallRecord)


def get_interrupt(interrupt_id: InterruptId, by: Person) -> Interrupt:
    """Find a request. The id may also be that of a rule's verdict on an outside call."""
    try:
        return _one(with_people(Interrupt.objects.visible_to(by)), interrupt_id)
    except NotFound:
        return _verdict(interrupt_id, verdicts(by))


def view_interrupt(interrupt_id: InterruptId, by: Person) -> Interrupt:
    """Find a request that is about to be shown to this person, and record that."""
    found = get_interrupt(interrupt_id, by)
    record_view(found.session, by, interrupt_id=found.id, subject=found.summary, tool=found.tool)
    return found


def verdicts(by: Person) -> QuerySet[CallRecord]:
    """Return the rules' verdicts on outside calls, with the columns that requests are listed by."""
    found = CallRecord.objects.filter(is_verdict=True, session__in=Session.objects.visible_to(by))
    listed: QuerySet[CallRecord] = found.select_related("session").annotate(
        opened_at=F("created_at"),
        kind=Value(Kind.APPROVAL.value),
        rank=Value(PRIORITIES.index("normal")),
        status=Case(When(denial="", then=Value("approved")), default=Value("rejected")),
    )
    return listed


def requests_to_run(log: Log, call_id: str) -> list[Interrupt]:
    """Return the approval and unknown-outcome requests of one call, oldest first."""
    where = "session_id = %s AND call_id = %s ORDER BY opened_seq"
    found = sql.select(Interrupt, where, log.session.id, call_id)
    requests = [each for each in found if each.kind in (Kind.APPROVAL, Kind.UNKNOWN_OUTCOME)]
    for each in requests:
        each.session = log.session
    return requests


def evidence_of(interrupt_ids: Iterable[str]) -> dict[str, tuple[StoredEvidence, ...]]:
    found = Interrupt.objects.filter(id__in=list(interrupt_ids)).only("evidence")
    return {str(each.id): tuple(each.exhibits) for each in found}


def search_texts(session_ids: Collection[UUID]) -> Iterator[tuple[UUID, str]]:
    """Yield the text of these sessions' requests and verdicts, for the search index."""
    for requests in (Interrupt.objects.all(), CallRecord.objects.filter(is_verdict=True)):
        yield from requests.filter(session__in=session_ids).values_list("session", "search_text")


def with_people(interrupts: InterruptQuerySet) -> InterruptQuerySet:
    related = interrupts.select_related("session", "assignee__user", "decided_by__user")
    return related.defer("session__checkpoint")


@contextmanager
def locked(interrupt: Interrupt) -> Iterator[tuple[Log, Interrupt]]:
    """Read a request afresh under its session's lock, for one transaction."""
    with locked_log(interrupt.session_id) as log:
        fresh = sql.first(Interrupt, "id = %s", interrupt.id)
        if fresh is None:
            raise _not_found(interrupt.id)
        fresh.session = log.session
        yield log, fresh


@contextmanager
def locked_for(interrupt_id: InterruptId, by: Person) -> Iterator[tuple[Log, Interrupt]]:
    """Lock a request that a person has named. One that they may not see is not found."""
    with locked(_find_to_lock(interrupt_id, by)) as found:
        yield found


@contextmanager
def locked_open(interrupt_id: InterruptId, by: Person) -> Iterator[tuple[Log, Interrupt]]:
    with locked_for(interrupt_id, by) as (log, interrupt):
        require_open(interrupt)
        yield log, interrupt


def each_locked(interrupts: Iterable[Interrupt], work: Callable[[Log, Interrupt], object]) -> None:
    """Call `work` on each request that is still open, under its session's lock.

    Each gets its own transaction, so that one failure does not hold up the rest of a sweep.
    """
    for seen in interrupts:
        try:
            with locked(seen) as (log, interrupt):
                if interrupt.is_open:
                    work(log, interrupt)
        except NotFound:
            continue  # erased meanwhile
        except OUTAGES:
            raise  # the database is down, so the rest would fail too
        except Exception:
            logger.exception("The sweep of request %s failed, and will be tried again", seen.id)


def require_open(interrupt: Interrupt) -> None:
    if not interrupt.is_open:
        raise too_late(interrupt)


def too_late(interrupt: Interrupt) -> Conflict:
    """Return the error for a request that is already closed, saying who or what closed it."""
    winner = interrupt.decided_by.name if interrupt.decided_by else None
    if interrupt.was_given_back:
        detail = f"{winner} has already given this request back to the agent."
    elif winner:
        verb = "modified and approved" if _runs_modified(interrupt) else interrupt.status
        detail = f"{winner} has already {verb} this request."
    elif interrupt.status == Status.EXPIRED:
        detail = "This request expired at its deadline."
    elif interrupt.status == Status.CANCELLED:
        detail = f"This request was withdrawn. {interrupt.comment}".strip()
    else:
        detail = f"This request was already {interrupt.status} by the rule {interrupt.rule}."
    return Conflict(detail, decided_by=winner, interrupt_status=interrupt.status)


def _runs_modified(interrupt: Interrupt) -> bool:
    return interrupt.status == Status.APPROVED and interrupt.modified


def _find_to_lock(interrupt_id: InterruptId, by: Person) -> Interrupt:
    try:
        return _one(Interrupt.objects.visible_to(by).only("session_id"), interrupt_id)
    except NotFound:
        verdict = _verdict(interrupt_id, verdicts(by))
    raise too_late(verdict)


def _verdict(verdict_id: InterruptId, among: QuerySet[CallRecord]) -> Interrupt:
    return Interrupt.from_record(_one(among, verdict_id))


def _one(among: QuerySet[Row], interrupt_id: InterruptId) -> Row:
    try:
        (found,) = among.filter(id=UUID(str(interrupt_id)))
    except ValueError:
        raise _not_found(interrupt_id) from None
    return found


def _not_found(interrupt_id: InterruptId) -> NotFound:
    return NotFound(f"There is no request {str(interrupt_id)[:40]!r}.")
