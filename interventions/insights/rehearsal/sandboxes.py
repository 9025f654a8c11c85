"""Starts rehearsals and clears them away. The runner keeps their writes from running."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Invalid, TooMany
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions import audit_entries, lookup, notes, request_context
from interventions.insights.models import Rehearsal
from interventions.models import Action, Interrupt, Kind
from interventions.policy import store
from interventions.policy.cases import Case
from interventions.policy.terms import Terms
from interventions.policy.verdicts import Deny, HandOver
from interventions.requests import decisions, modifications
from sessions import actions
from sessions.log.events import InterruptResolved
from sessions.models import Mode, Session, Status

MAX_STEPS = 4
MAX_TOKENS = 60_000
MAX_FOR_A_REQUEST = 12
KEPT_FOR = timedelta(hours=1)

_OUTCOMES = {Action.REJECT: "rejected", Action.ANSWER: "answered"}


def can_rehearse(interrupt: Interrupt) -> bool:
    """Return True if this request can be rehearsed.

    An outside agent cannot be run here, and no agent continues after a hand-over.
    """
    is_ours = interrupt.session.mode == Mode.LIVE
    return interrupt.is_open and is_ours and interrupt.kind != Kind.HAND_OVER


def rehearse(
    interrupt_id: lookup.InterruptId,
    action: str,
    *,
    by: Person,
    comment: str = "",
    args: JsonObject | None = None,
    value: Any = None,
) -> Rehearsal:
    """Start a rehearsal of this decision.

    Tokens cost money, so an earlier rehearsal of the same decision is reused.
    """
    require(by, Permission.DECIDE)
    interrupt = lookup.get_interrupt(interrupt_id, by)
    chosen, comment = decisions.known_action(action), notes.checked_text(comment, "comment")
    _require_rehearsable(interrupt, chosen, value)
    args = _modified(interrupt, args) if chosen == Action.MODIFY else interrupt.args
    given = interrupt.shown(args) if chosen == Action.MODIFY else value
    is_changed = chosen in (Action.APPROVE, Action.MODIFY) and args != interrupt.proposed_args
    resolution = InterruptResolved.model_validate(
        {
            "interrupt_id": str(interrupt.id),
            "outcome": _OUTCOMES.get(chosen, "approved"),
            "by": by.name,
            "approvers": () if chosen == Action.REJECT else (by.name,),
            "comment": comment,
            "value": value,
        }
        | ({"args": args, "secret": interrupt.secret} if is_changed else {})
    )
    decision = {"action": chosen, "revision": interrupt.revision, "comment": comment}
    with lookup.locked_open(interrupt.id, by):
        earlier = Rehearsal.objects.filter(interrupt=interrupt)
        for same in earlier.filter(**decision).exclude(sandbox__status=Status.FAILED):
            if jsontext.digest(same.given) == jsontext.digest(given):
                same.at = clock.now()
                same.save(update_fields=["at"])
                return same
        if earlier.count() >= MAX_FOR_A_REQUEST:
            raise TooMany(f"A request can be rehearsed {MAX_FOR_A_REQUEST} times an hour.")
        sandbox = actions.rehearse(
            interrupt.session_id, resolution, by=by, max_steps=MAX_STEPS, token_budget=MAX_TOKENS
        )
        rehearsal = Rehearsal.objects.create(
            sandbox=sandbox, interrupt=interrupt, by=by, given=given, **decision
        )
        audit_entries.record(
            "interrupt.rehearsed", interrupt, by=by, summary=f"Tried out: {chosen}"
        )
    return rehearsal


def sweep() -> None:
    old = Rehearsal.objects.filter(at__lt=clock.now() - KEPT_FOR)
    if sandboxes := list(old.values_list("sandbox_id", flat=True)[:20]):
        Session.objects.filter(id__in=sandboxes, mode=Mode.REHEARSAL).delete()


def _require_rehearsable(interrupt: Interrupt, action: Action, value: Any) -> None:
    lookup.require_open(interrupt)
    if not can_rehearse(interrupt):
        raise Conflict("A hand-over, or a request of an outside agent, cannot be rehearsed.")
    decisions.require_offered(interrupt, action)
    decisions.check_value(interrupt, action, value)


def _modified(interrupt: Interrupt, args: JsonObject | None) -> JsonObject:
    proposal = modifications.propose(interrupt, args)
    records = partial(request_context.records_for, interrupt.session, proposal)
    case = replace(Case.of_call(interrupt.session, proposal), load_records=records)
    match store.current().judge(case):
        case Deny(rule=rule) | HandOver(terms=Terms(rule=rule)):
            raise Invalid.field("args", f"The rule {rule} would not let these arguments run.")
    return proposal.args
