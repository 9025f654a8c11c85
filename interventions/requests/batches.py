"""Applies one action to many requests, each with its own transaction and its own result."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models.functions import Coalesce

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Invalid, Problem
from interventions.lookup import InterruptId
from interventions.models import Action, Interrupt
from interventions.requests import decisions
from interventions.routing import assignment
from sessions.models import Session

MAX_ROWS = 500


@dataclass(frozen=True)
class Result:
    id: str
    problem: Problem | None = None


def decide_many(
    rows: Sequence[tuple[InterruptId, int]],
    action: str,
    *,
    by: Person,
    comment: str = "",
    value: Any = None,
    facts_versions: Mapping[str, str | None] | None = None,
) -> list[Result]:
    """Decide exactly these requests, each at the revision that was shown."""
    require(by, Permission.DECIDE)
    if decisions.known_action(action) == Action.MODIFY:
        raise Invalid.field("action", "Requests are modified one at a time.")
    revisions = {str(interrupt_id): revision for interrupt_id, revision in rows}

    def decide(interrupt_id: str) -> None:
        decisions.decide(
            interrupt_id,
            action,
            by=by,
            comment=comment,
            value=value,
            revision=revisions[interrupt_id],
            in_batch=True,
            facts_version=(facts_versions or {}).get(interrupt_id),
        )

    return _each(revisions, decide, by)


def assign_many(
    interrupt_ids: Collection[InterruptId], *, to: Person | None, by: Person, note: str = ""
) -> list[Result]:
    """Assign these requests to `to`. If `to` is None, put them back in the queue."""
    require(by, Permission.SUPERVISE)
    if to is None:
        return _each(interrupt_ids, lambda one: assignment.release(one, by=by, note=note), by)
    return _each(interrupt_ids, lambda one: assignment.assign(one, to=to, by=by, note=note), by)


def _each(
    interrupt_ids: Collection[InterruptId], act: Callable[[str], object], by: Person
) -> list[Result]:
    """Call `act` on each request and collect the results. One refusal does not stop the rest."""
    ids = list(dict.fromkeys(map(str, interrupt_ids)))
    if not 0 < len(ids) <= MAX_ROWS:
        raise Invalid.field("items", f"Choose from 1 to {MAX_ROWS} requests, not {len(ids)}.")
    if connection.in_atomic_block:
        _lock_sessions(ids, by)
    results = []
    for interrupt_id in ids:
        try:
            act(interrupt_id)
        except Problem as problem:
            results.append(Result(interrupt_id, problem))
        else:
            results.append(Result(interrupt_id))
    return results


def _lock_sessions(ids: list[str], by: Person) -> None:
    """Lock the sessions of all the requests before the first is changed.

    An `Idempotency-Key` puts the whole batch in one transaction, which holds the audit chain's lock
    from the first row on. Sessions must be locked before the chain.
    """
    requests = Interrupt.objects.visible_to(by).filter(
        id__in=list(filter(None, map(_as_uuid, ids)))
    )
    roots = requests.values(root=Coalesce("session__root_id", "session_id"))
    root_sessions = Session.objects.filter(id__in=roots).order_by("id")
    list(root_sessions.select_for_update(no_key=True).values_list("id"))


def _as_uuid(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None
