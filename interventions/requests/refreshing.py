"""Runs the hooks of a waiting call again, so that its facts, preview and evidence are current.

New facts can make a request's terms stricter. They never loosen them, or allow the call.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.display.text import shortened
from agentconsole.core.problems import Conflict, Unavailable
from agentconsole.sdk.errors import InvalidArguments, SetupError, ToolError
from interventions import announcements, audit_entries, authority, lookup, request_context
from interventions.context.call_context import CHECK_REFUSES, RULE_REFUSES, Check
from interventions.controls import snapshot
from interventions.models import PRIORITIES, Interrupt
from interventions.policy.terms import Terms
from interventions.policy.verdicts import Ask, Deny, HandOver
from interventions.requests import hooks, opening
from interventions.routing import router
from sessions.calls import proposals
from sessions.log.append import Log
from sessions.ports import Proposal
from sessions.state import checkpoint

_QUOTED_CHARS = 500
_LOOKED_UP = ("facts", "preview", "evidence", "looked_up_at")


@dataclass(frozen=True)
class _Refusal:
    reason: str


def refresh(
    interrupt_id: lookup.InterruptId, *, by: Person, seconds: float = hooks.TIME_LIMIT_ON_DEMAND
) -> Interrupt:
    """Look the facts up again. If that fails or takes too long, the request stays as it was."""
    require(by, Permission.DECIDE)
    before, started = lookup.get_interrupt(interrupt_id, by), clock.now()
    lookup.require_open(before)
    if not before.can_be_refreshed:
        raise Conflict("This request has nothing that the console can look up again.")
    found = hooks.run(before.tool, partial(_look_up, before), seconds)
    with lookup.locked_open(before.id, by) as (log, interrupt):
        if interrupt.revision == before.revision and not _is_newer(interrupt, started):
            _store(log, interrupt, found, by)
    return lookup.get_interrupt(before.id, by)


def _is_newer(interrupt: Interrupt, started: datetime) -> bool:
    """Return True if a colleague's lookup began later than this one, and has been stored."""
    return interrupt.looked_up_at is not None and interrupt.looked_up_at > started


def _look_up(interrupt: Interrupt) -> Proposal | _Refusal:
    session = interrupt.session
    call = checkpoint.load(session).calls.get(interrupt.call_id)
    if call is None or call.waiting_on:
        raise Conflict(
            "The call has begun, and its own steps may have changed what its check finds."
        )
    try:
        tool = proposals.find_tool(session, interrupt.tool, interrupt.ref)
    except (LookupError, SetupError):
        raise Conflict("This process does not have the tool.") from None
    except Exception as error:  # from a toolset, which is user code
        raise Unavailable(
            f"The agent's tools could not be listed ({type(error).__name__})."
        ) from None
    if tool.version != interrupt.tool_version:
        raise Conflict("The tool has changed since this request opened.")
    try:
        sent = proposals.sent_arguments(call)
        return proposals.propose(
            session, tool, call.id, interrupt.args, sent=sent, ref=interrupt.ref, was_shown=True
        )
    except proposals.CheckCrashed as crash:
        raise Unavailable(shortened(str(crash), _QUOTED_CHARS)) from None
    except (ToolError, InvalidArguments) as refusal:
        return _Refusal(shortened(str(refusal), _QUOTED_CHARS))


def _store(log: Log, interrupt: Interrupt, found: Proposal | _Refusal, by: Person) -> None:
    version, labels = interrupt.facts_version, interrupt.context.labels
    if isinstance(found, _Refusal):  # the facts stay, with the time at which they were true
        lead = "The tool's check now refuses this call:"
        _flag(
            interrupt, Check(code=CHECK_REFUSES, lead=lead, detail=found.reason, by=interrupt.tool)
        )
    else:
        _take(log, interrupt, found)
    if (interrupt.facts_version, interrupt.context.labels) == (version, labels):
        interrupt.save(update_fields=["looked_up_at"])
        announcements.changed("notes", interrupt.id)
        return
    interrupt.change(**request_context.columns(log, interrupt))
    interrupt.save(update_fields=_LOOKED_UP)
    checks = [{"code": each.code, "text": each.text} for each in interrupt.context.hook_checks]
    shown = audit_entries.as_shown(interrupt) | {"checks": checks or None}
    audit_entries.record("interrupt.refreshed", interrupt, by=by, **shown)
    announcements.request_changed(interrupt)
    router.route(interrupt)  # the new facts may let someone else take it


def _take(log: Log, interrupt: Interrupt, proposal: Proposal) -> None:
    """Put what the hooks said on the request, unsaved, and have the policy judge the new facts."""
    former_facts, given = interrupt.facts, opening.about_revision(proposal)
    for name in _LOOKED_UP:
        setattr(interrupt, name, given[name])
    context = request_context.context_of(interrupt).model_copy(update={"labels": {}, "checks": []})
    interrupt.stored_context = context.stored() | request_context.from_hooks(proposal)
    policy = snapshot.of(log).policy
    match policy.judge(interrupt.case, allows_suspended=True):
        case Deny(rule=rule, reason=reason) | HandOver(terms=Terms(rule=rule, reason=reason)):
            lead = "The policy no longer lets this call run:"
            _flag(interrupt, Check(code=RULE_REFUSES, lead=lead, detail=reason, by=rule or ""))
        case Ask(terms=terms) if interrupt.facts != former_facts:
            _tighten(interrupt, terms, policy.version)


def _flag(interrupt: Interrupt, refusal: Check) -> None:
    context = request_context.context_of(interrupt)
    checks = [refusal, *(each for each in context.checks if not each.is_refusal)]
    interrupt.stored_context = context.model_copy(update={"checks": checks}).stored()


def _tighten(interrupt: Interrupt, asked: Terms, policy_version: int) -> None:
    """Add what the new facts call for. An approval stands only if it would be taken now."""
    if asked.stricter_than(interrupt.terms):
        terms = _stricter_of(interrupt.terms, asked)
        interrupt.change(
            **opening.why_it_stopped(terms),
            stored_terms=terms.model_dump(mode="json"),
            policy_version=policy_version,
            rank=min(interrupt.rank, PRIORITIES.index(asked.priority)),
            approvers=[],
        )
    elif interrupt.approvers:
        people = Person.objects.filter(user__username__in=interrupt.approvers)
        barred = {e.name for e in people if interrupt.terms.unmet_condition(interrupt.case, e)}
        interrupt.change(approvers=[name for name in interrupt.approvers if name not in barred])
    if interrupt.assignee and authority.unfit_assignee(interrupt.assignee, interrupt):
        router.take_back(interrupt)
        router.route(interrupt)


def _stricter_of(former: Terms, asked: Terms) -> Terms:
    """Keep the deadline and every demand of the former terms, and add those of the new ones."""
    lists, others = (
        ("rules", "skills", "approvers"),
        ("comment_required", "no_batch", "not_starter"),
    )
    joined = {n: tuple(dict.fromkeys((*getattr(asked, n), *getattr(former, n)))) for n in lists}
    most = {n: max(getattr(asked, n), getattr(former, n)) for n in ("approvals", *others)}
    # A reason that the gate added, such as a warning about a repeat, must stay.
    is_own = former.code in ("possible_repeat", "unread_message") or former.rules
    keeps_reason = is_own and former.reason not in asked.reason
    reason = f"{asked.reason} {former.reason}" if keeps_reason else asked.reason
    return former.model_copy(update=joined | most | {"code": asked.code, "reason": reason})
