"""Computes a digest of all that a request's panel shows, to tell when the panel is stale."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import OuterRef, Subquery

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.runtime import jsontext
from interventions.controls import snapshot
from interventions.models import Grant, Interrupt, Note, Status, Viewing

_SHOWN = (
    *("status", "revision", "approvers", "assignee_id", "rank", "escalated_at", "deadline_missed"),
    *(
        "call_outcome",
        "session__last_seq",
        "last_message",
        "looked_up_at",
        "check_count",
        "last_note",
        "last_grant",
    ),
)


@dataclass(frozen=True)
class Stamp:
    digest: str
    revision: int
    is_open: bool


def stamps_of(ids: Collection[UUID], *, by: Person) -> dict[UUID, Stamp]:
    """Return the stamp of each request. This takes three queries for any number of requests."""
    now = clock.now()
    viewers: dict[UUID, list[int]] = {}
    viewings = Viewing.objects.filter(interrupt_id__in=ids, until__gt=now).order_by("person_id")
    for interrupt_id, person_id in viewings.values_list("interrupt_id", "person_id"):
        viewers.setdefault(interrupt_id, []).append(person_id)
    notes = Note.objects.filter(interrupt=OuterRef("id"))
    grants = Grant.objects.filter(session=OuterRef("session_id"), ends_at__gt=now)
    visible = Interrupt.objects.visible_to(by).filter(id__in=ids)
    found = visible.annotate(
        last_note=Subquery(notes.order_by("-id").values("id")[:1]),
        last_grant=Subquery(grants.order_by("-id").values("id")[:1]),
    )
    controls, stamps = snapshot.read(), {}
    rows = found.values_list("id", "session__root_agent", "agent", "tool", *_SHOWN)
    for pk, root_agent, agent, tool, status, revision, *rest in rows:
        pause = controls.for_agent(root_agent or agent).pause_holding(agent, tool)
        shown = (status, revision, rest, viewers.get(pk), pause and pause.pk)
        stamps[pk] = Stamp(jsontext.digest(repr(shown)), revision, status == Status.OPEN)
    return stamps
