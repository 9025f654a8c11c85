"""Stores notices, in the same transaction as the change that they report."""

from collections.abc import Collection, Iterable

from django.db.models import QuerySet

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from interventions import announcements
from interventions.models import Interrupt, Notice, Storm
from interventions.notices import email
from sessions.models import Session

_MAX_SHOWN = 50


def tell(
    people: Iterable[Person],
    kind: Notice.Kind,
    about: Interrupt | Storm | Session | None,
    title: str,
    text: str = "",
) -> None:
    """Store a notice for each of these people who may see what it is about.

    Without `about`, it concerns the policy, and reaches only those who see everything.
    """
    notices = [
        Notice(
            person=person,
            kind=kind,
            interrupt=about if isinstance(about, Interrupt) else None,
            storm=about if isinstance(about, Storm) else None,
            session=about if isinstance(about, Session) else None,
            title=title,
            text=text,
        )
        for person in people
        if about is None or about.is_visible_to(person)
    ]
    if notices:
        Notice.objects.bulk_create(notices)
        if kind != Notice.Kind.MESSAGE:  # a chat moves faster than email
            of_request = about.session_id if isinstance(about, Interrupt) else None
            email.enqueue(notices, of_request or notices[0].session_id)
        announcements.notified({notice.person_id for notice in notices})


def unread(person: Person) -> list[Notice]:
    """Return a person's unread notices, the newest first."""
    own = Notice.objects.visible_to(person).filter(person=person, read_at=None)
    return list(own.order_by("-id")[:_MAX_SHOWN])


def mark_read(ids: Collection[int] | None = None, *, by: Person) -> None:
    """Mark a person's notices as read. Without `ids`, mark all of them."""
    own = Notice.objects.filter(person=by, read_at=None)
    if (own if ids is None else own.filter(id__in=ids)).update(read_at=clock.now()):
        announcements.notified({by.id})


def withdraw(interrupt: Interrupt) -> None:
    """Withdraw the notices that ask someone to decide this request, and their unsent emails."""
    kinds = [Notice.Kind.ASSIGNED, Notice.Kind.ESCALATED]
    _withdraw(Notice.objects.filter(interrupt=interrupt, kind__in=kinds))


def withdraw_messages(session: Session) -> None:
    """Withdraw the notices of a customer's messages, which have been read or are out of date."""
    _withdraw(Notice.objects.filter(session=session, kind=Notice.Kind.MESSAGE))


def _withdraw(notices: QuerySet[Notice]) -> None:
    calls = notices.filter(read_at=None)
    if told := dict(calls.values_list("id", "person_id")):
        calls.update(read_at=clock.now())
        email.cancel(told.keys())
        announcements.notified(set(told.values()))
