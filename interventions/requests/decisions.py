"""Records a person's decision, with its event and its audit entry, in one transaction."""

from typing import Any

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict, Invalid, Problem
from agentconsole.runtime.jsontext import JsonObject, same
from agentconsole.sdk import schemas
from agentconsole.sdk.errors import InvalidArguments
from interventions import announcements, as_seen, audit_entries, authority, lookup, notes
from interventions.as_seen import Screen
from interventions.controls import budgets, grants
from interventions.conversations import returning
from interventions.events import InterruptPartlyApproved
from interventions.models import Action, Decision, Interrupt, Kind, Status
from interventions.requests import closing, deadlines, drafts, modifications, unread
from interventions.routing import router
from sessions.log.append import Log
from sessions.ports import Proposal

_PAST_TENSE = {
    Action.APPROVE: "approved",
    Action.MODIFY: "modified",
    Action.ANSWER: "answered",
    Action.REJECT: "rejected",
}
_LOOKED_UP = ("facts", "preview", "evidence", "checks", "looked_up_at")


def decide(
    interrupt_id: lookup.InterruptId,
    action: str,
    *,
    by: Person,
    comment: str = "",
    args: JsonObject | None = None,
    value: Any = None,
    revision: int = 1,
    grant: bool = False,
    in_batch: bool = False,
    seen: int | None = None,
    facts_version: str | None = None,
    screen: Screen | None = None,
) -> Interrupt:
    """Decide the revision that this person saw. The request stays open if it needs more people.

    The agent reads the `comment`. `grant` also allows the tool for the rest of the session.
    `seen` is the `seq` of the last event in the conversation that the person had before them,
    and `facts_version` names the facts that they read. A yes is refused if either is out of date.
    """
    require(by, Permission.DECIDE)
    decision = Decision(
        by=by,
        action=known_action(action),
        revision=revision,
        value=value,
        comment=notes.checked_text(comment, "comment"),
        in_batch=in_batch,
        seconds_on_screen=screen.seconds if screen else None,
    )
    is_bare = action in (Action.APPROVE, Action.REJECT) and args is None and value is None
    proposal = None if is_bare else _prepare(lookup.get_interrupt(interrupt_id, by), decision, args)
    with lookup.locked_for(interrupt_id, by) as (log, interrupt):
        if not deadlines.expire_if_due(log, interrupt):
            _require_decidable(interrupt, decision)
            if _says_yes(interrupt, decision):
                _require_current(log, interrupt, seen, facts_version)
            screen = screen or Screen("table" if in_batch else "api")
            shown = as_seen.of_a_request(interrupt, by, screen, seen)
            if facts_version not in (None, interrupt.facts_version):  # a rejection still counts
                shown = {name: each for name, each in shown.items() if name not in _LOOKED_UP}
            shown["budgets"] = budgets.of_approval(log, interrupt)
            bounds = _grantable(interrupt, decision) if grant else None
            _apply(log, interrupt, decision, proposal, shown, screen.receipt)
            if bounds is not None:
                grants.give(interrupt, bounds, by)
            return interrupt
    # raised outside the transaction, so that the expiry is committed
    raise lookup.too_late(interrupt)


def known_action(action: str) -> Action:
    if action not in Action.values:
        raise Invalid.field("action", f"Must be one of {', '.join(Action.values)}.")
    return Action(action)


def require_offered(interrupt: Interrupt, action: str) -> None:
    if action not in interrupt.actions:
        raise Invalid.field("action", f"This request takes {', '.join(interrupt.actions)}.")


def check_value(interrupt: Interrupt, action: str, value: Any) -> None:
    if action != Action.ANSWER and value is not None:
        raise Invalid.field("value", "Only `answer` takes a value.")
    if action == Action.ANSWER and interrupt.kind == Kind.QUESTION:
        try:
            schemas.validate(value, interrupt.schema)
        except InvalidArguments as invalid:
            raise modifications.within("value", invalid) from None


def _require_decidable(interrupt: Interrupt, decision: Decision) -> None:
    """Raise unless this person may make this decision on the request as it stands.

    This is called before any user code runs, and again under the lock.
    """
    lookup.require_open(interrupt)
    require_offered(interrupt, decision.action)
    if decision.revision != interrupt.revision:
        author = f" by {interrupt.approvers[0]}" if interrupt.revision > 1 else ""
        raise Conflict(
            f"You saw revision {decision.revision} of this request, but it stands at revision "
            f"{interrupt.revision}{author}. Read it again, then decide.",
            revision=interrupt.revision,
        )
    if decision.in_batch and interrupt.unread_message:
        raise Conflict(
            "The customer has written since, so this request is decided on its own.",
            unread_message=interrupt.unread_message,
        )
    name = decision.by.name
    if decision.action == authority.consent(interrupt) and name in interrupt.approvers:
        raise Conflict(
            f"{name} has already approved this. It needs another person.", decided_by=name
        )
    authority.require(decision.by, interrupt, decision.action, in_batch=decision.in_batch)


def _require_current(
    log: Log, interrupt: Interrupt, seen: int | None, facts_version: str | None
) -> None:
    if seen is not None:
        unread.require_seen(log, interrupt, seen)
    if facts_version not in (None, interrupt.facts_version):
        raise Conflict(
            "The facts of this call have just changed. Read them again, then decide.",
            facts_version=interrupt.facts_version,
        )


def _says_yes(interrupt: Interrupt, decision: Decision) -> bool:
    return decision.action in (Action.MODIFY, authority.consent(interrupt))


def _prepare(seen: Interrupt, decision: Decision, args: JsonObject | None) -> Proposal | None:
    """Validate the value and arguments of a decision, and return the modified call, if any.

    Input that the action does not take is refused, never silently dropped.
    """
    _require_decidable(seen, decision)
    check_value(seen, decision.action, decision.value)
    if decision.action != Action.MODIFY:
        if args is not None and args != seen.shown_args:
            raise Invalid.field("args", "Only `modify` changes the arguments.")
        return None
    try:
        proposal = modifications.propose(seen, args)
    except Problem:
        # The tool's check may have refused only because another decision has already run the call.
        # In that case, report the conflict instead.
        _require_decidable(lookup.get_interrupt(seen.id, decision.by), decision)
        raise
    if not same(proposal.args, seen.args):
        return proposal
    decision.action = Action.APPROVE
    return None


def _grantable(interrupt: Interrupt, decision: Decision) -> grants.Bounds:
    bounds = grants.offer(interrupt)
    if bounds is None or decision.action != Action.APPROVE:
        message = "Only the approval of a call that no rule asks about can allow its tool."
        raise Invalid.field("grant", message)
    return bounds


def _apply(
    log: Log,
    interrupt: Interrupt,
    decision: Decision,
    proposal: Proposal | None,
    shown: JsonObject,
    receipt: str,
) -> None:
    by, action, seq = decision.by, Action(decision.action), log.session.last_seq
    needs_comment = interrupt.terms.comment_required
    consents = _says_yes(interrupt, decision)
    if proposal:
        modifications.revise(log, interrupt, proposal)
        # The terms are those of the new revision. `facts` and `preview` stay as they were seen.
        terms = audit_entries.as_shown(interrupt)
        shown = shown | {name: each for name, each in terms.items() if name not in _LOOKED_UP}
        shown |= {"new_facts": terms["facts"], "draft": drafts.shown_by(receipt, interrupt, by)}
        authority.require(by, interrupt, Action.APPROVE)
        decision.args = interrupt.shown_args
    if not decision.comment and (needs_comment or interrupt.terms.comment_required):
        raise Invalid.field("comment", "The rule for this request requires a comment.")
    decision.interrupt, decision.revision = interrupt, interrupt.revision
    decision.save(force_insert=True)
    if consents:
        lapsed = authority.lapsed_approvers(interrupt)
        interrupt.approvers = [*(n for n in interrupt.approvers if n not in lapsed), by.name]
    audit_entries.record(
        f"interrupt.{_PAST_TENSE[action]}",
        interrupt,
        by=by,
        seq=seq,
        executed_args=interrupt.shown_args if consents else None,
        value=decision.value,
        comment=decision.comment,
        approvals=len(interrupt.approvers) if consents else None,
        in_batch=decision.in_batch or None,
        **shown,
    )
    if consents and len(interrupt.approvers) < _approvals_needed(interrupt):
        _wait_for_next_approver(log, interrupt, by, revised=proposal is not None)
        return
    status = Status.APPROVED if proposal else Status(_PAST_TENSE[action])
    comment = _comments(interrupt, decision) if consents else decision.comment
    closing.resolve(log, interrupt, status, by=by, comment=comment, value=decision.value)
    if interrupt.is_returned_conversation:
        returning.settle(log, interrupt, by)


def _approvals_needed(interrupt: Interrupt) -> int:
    """Return how many people must approve. A question or a hand-over needs only one."""
    runs_a_call = interrupt.kind in (Kind.APPROVAL, Kind.UNKNOWN_OUTCOME)
    return interrupt.terms.approvals if runs_a_call else 1


def _wait_for_next_approver(log: Log, interrupt: Interrupt, by: Person, *, revised: bool) -> None:
    interrupt.save(update_fields=["approvers"])
    log.append(
        InterruptPartlyApproved(
            interrupt_id=str(interrupt.id),
            by=by.name,
            revision=interrupt.revision,
            approvals=len(interrupt.approvers),
            needed=interrupt.terms.approvals,
            revised=revised,
        )
    )
    announcements.request_changed(interrupt)
    router.take_back(interrupt)
    router.route(interrupt)


def _comments(interrupt: Interrupt, last: Decision) -> str:
    """Join the comments of everyone who approved this revision, for the agent to read."""
    if len(interrupt.approvers) == 1:
        return last.comment
    backing = interrupt.decisions.filter(revision=interrupt.revision).exclude(comment="")
    return "\n".join(dict.fromkeys(backing.values_list("comment", flat=True)))
