"""The gate, which the runner asks whether a call may run. Outside agents' calls use it too."""

from collections.abc import Collection
from functools import partial

from agentconsole.accounts.models import Person
from agentconsole.runtime import masking
from agentconsole.sdk.operations import Priority
from interventions import authority, request_context
from interventions.controls import (
    agreement,
    breakers,
    budgets,
    call_cases,
    grants,
    limits,
    pauses,
    snapshot,
    verdict_entries,
)
from interventions.controls.agreement import Agreed, NotAgreed
from interventions.conversations import returning
from interventions.models import Breaker, Interrupt, Kind
from interventions.policy import second_opinions
from interventions.policy.budgets import ledger
from interventions.policy.budgets.ledger import Ledger
from interventions.policy.cases import Case
from interventions.policy.rules import Rule
from interventions.policy.terms import Terms
from interventions.policy.verdicts import Allow, Ask, Deny, HandOver, Verdict, needs_opinion
from interventions.requests import closing, outcomes, unread
from interventions.requests.opening import about_call, about_question, open_request
from interventions.requests.unknown_outcomes import open_unknown_outcome_request
from sessions.log.append import Log
from sessions.models import Mode
from sessions.ports import Allowed, Asked, Denied, Held, Proposal, Question

_ASKED_AGAIN = (
    "The policy, the call or an approver's rights have changed since it was approved, so it is "
    "asked again."
)
_OVERTAKEN = "The customer wrote while this call was waiting to start, so a person must look again."
_RESUMING = "This call has begun and paused, and the policy no longer lets it go on unasked."


class QueueGate:
    def hold(self, log: Log, *, tool: str = "", model: str = "", call_id: str = "") -> Held | None:
        if held := pauses.hold(log, tool):
            return held
        if call_id and (held := agreement.source().hold(log, call_id)):
            return held
        if model:
            return breakers.hold(log, Breaker.Scope.MODEL, model)
        return breakers.hold(log, Breaker.Scope.TOOL, tool) if tool else None

    def review(
        self, log: Log, proposal: Proposal, approved_in: str | None
    ) -> Allowed | Denied | Asked | Held:
        case = call_cases.of(log, proposal)
        if log.session.mode == Mode.REHEARSAL:
            return _rehearsal_verdict(log, case, is_approved=approved_in is not None)
        verdict = self._review(log, proposal, case, approved_in)
        if isinstance(verdict, Allowed):
            budgets.reserve(log, proposal, case)
        return verdict

    def _review(
        self, log: Log, proposal: Proposal, case: Case, approved_in: str | None
    ) -> Allowed | Denied | Asked | Held:
        earlier = _approval(log, proposal, approved_in)
        is_overtaken = unread.has_overtaken(log, proposal, earlier)
        if earlier and not is_overtaken and _still_counts(log, earlier, proposal, case):
            return Allowed(
                None if earlier.decided_by_id else earlier.rule, asked_by=earlier.terms.rules
            )
        if earlier and earlier.kind == Kind.UNKNOWN_OUTCOME and not proposal.is_resuming:
            # No rule may run it again.
            return _ask_about_outcome_again(log, proposal, case, _OVERTAKEN if is_overtaken else "")
        may_allow = not (proposal.repeat_warning or is_overtaken)
        match _judge(log, case, proposal.call_id, may_allow=may_allow):
            case Allow(rule=str(rule), needs_opinion=True):
                return _if_agreed(log, proposal, case, rule)
            case Allow(rule=rule):
                is_recorded = proposal.allowed_by == rule or (earlier and earlier.rule == rule)
                if rule and proposal.effect != "read" and not is_recorded:
                    verdict_entries.record_call("call.allowed", log, proposal, case, rule)
                if proposal.effect == "read":
                    verdict_entries.record_shadowed_read(log, proposal, case, rule)
                return Allowed(rule)
            case Deny(rule=rule, reason=reason):
                verdict_entries.record_call("call.denied", log, proposal, case, rule)
                return Denied(rule, reason)
            case HandOver(terms=terms):
                return open_request(log, Kind.HAND_OVER, terms, **about_call(proposal))
            case Ask(terms=terms):
                if proposal.repeat_warning:
                    terms = _with_repeat_warning(terms, proposal.repeat_warning)
                elif may_allow and (granted := _by_grant(log, proposal, case, terms)):
                    return granted
                if is_overtaken:
                    terms = _with_message_reason(terms, proposal)
                elif proposal.is_resuming:
                    terms = terms.model_copy(update={"reason": f"{_RESUMING} {terms.reason}"})
                elif earlier:
                    terms = terms.model_copy(update={"reason": f"{_ASKED_AGAIN} {terms.reason}"})
                return open_request(log, Kind.APPROVAL, terms, **about_call(proposal))

    def ask(self, log: Log, question: Question) -> Allowed | Denied | Asked:
        case = Case.of_question(log.session, question)
        record = partial(verdict_entries.record_answer, log, question.call_id, case)
        match _judge(log, case, question.call_id):
            case Allow(rule=rule, answer=answer):
                record("question.answered", rule, answer)
                return Allowed(rule, answer)
            case Deny(rule=rule, reason=reason):
                record("question.denied", rule, None)
                return Denied(rule, reason)
            case HandOver(terms=terms):
                return open_request(log, Kind.HAND_OVER, terms, **about_question(question))
            case Ask(terms=terms):
                return open_request(log, Kind.QUESTION, terms, **about_question(question))

    def ask_about_outcome(self, log: Log, proposal: Proposal, cause: str) -> Asked:
        cause = masking.mask_in_text(cause, proposal.args, proposal.secret)
        outcomes.record_unknown(log, proposal, cause)
        if proposal.tool_version:  # a step has no version, and no breaker
            breakers.count_failure(log, Breaker.Scope.TOOL, proposal.tool)
        return open_unknown_outcome_request(log, proposal, cause)

    def release(self, log: Log, call_id: str) -> None:
        ledger.give_back(log.session, call_id)

    def refresh(self, log: Log) -> None:
        request_context.refresh(log)

    def guard_loop(self, log: Log, reason: str) -> Asked:
        summary = f"{log.session.agent} is going in circles"
        terms = Terms(code="loop_guard", reason=reason)
        return open_request(log, Kind.LOOP_GUARD, terms, summary=summary)

    def hand_over(self, log: Log, call_id: str, reason: str, priority: Priority) -> Asked:
        customer = log.session.customer_name or log.session.customer_id or "the customer"
        summary = f"Take over the conversation with {customer}"
        terms = Terms(code="hand_over", reason=reason, priority=priority)
        return open_request(log, Kind.HAND_OVER, terms, call_id=call_id, summary=summary)

    def attend(self, log: Log, *, reason: str, by: str) -> None:
        returning.withdraw(log, reason=reason, by=by)

    def close(
        self, log: Log, *, reason: str, by: str | None = None, only: Collection[str] | None = None
    ) -> None:
        closing.cancel(log, reason=reason, by=by, only=only)


def _judge(log: Log, case: Case, call_id: str, *, may_allow: bool = True) -> Verdict:
    def within_limit(rule: Rule) -> bool:
        # A call that a second opinion keeps from running must not use the limit up.
        check = limits.could_use if needs_opinion(rule, case) else limits.use
        return check(log.session, call_id, rule)

    controls = snapshot.of(log)
    return controls.policy.judge(
        case,
        allows_suspended=controls.allows_suspended or not may_allow,
        within_limit=within_limit,
        spent=Ledger(case, log.session, call_id).spent_before,
    )


def _if_agreed(log: Log, proposal: Proposal, case: Case, rule: str) -> Allowed | Asked | Held:
    """Allow a call that a rule allows now, if the second opinion agrees.

    The policy judges a held call afresh each time, so an opinion can never outlast its rule.
    """
    match agreement.source().consult(log, proposal):
        case Held() as held:
            return held
        case NotAgreed(why=why):
            terms = second_opinions.terms_without_agreement(rule, why)
            return open_request(log, Kind.APPROVAL, terms, **about_call(proposal))
        case Agreed() as agreed:
            deciding = next(each for each in snapshot.of(log).policy.deciding if each.name == rule)
            if deciding.limit:
                limits.use(log.session, proposal.call_id, deciding)
            if not proposal.started_seq or proposal.allowed_by != rule:
                verdict_entries.record_call("call.allowed", log, proposal, case, rule, agreed)
            return Allowed(rule)


def _with_repeat_warning(terms: Terms, warning: str) -> Terms:
    """Add the warning about a repeated call to the terms.

    A person must read the warning, so neither a batch nor a deadline can approve the call.
    """
    changes = {
        "code": terms.code if terms.rules else "possible_repeat",
        "reason": f"{warning} {terms.reason}" if terms.rules else warning,
        "no_batch": True,
        "on_timeout": "escalate" if terms.on_timeout == "allow" else terms.on_timeout,
    }
    return terms.model_copy(update=changes)


def _with_message_reason(terms: Terms, proposal: Proposal) -> Terms:
    """Say why the call is asked about. "No rule allows it" need not be true of it."""
    if terms.rules or proposal.repeat_warning:
        return terms.model_copy(update={"reason": f"{_OVERTAKEN} {terms.reason}"})
    return terms.model_copy(update={"code": "unread_message", "reason": _OVERTAKEN})


def _rehearsal_verdict(log: Log, case: Case, *, is_approved: bool) -> Allowed | Denied | Asked:
    """Return the verdict for a rehearsal, without opening, counting or recording anything."""
    controls = snapshot.of(log)
    has_room = partial(limits.has_room, log.session)
    match controls.policy.judge(
        case,
        allows_suspended=controls.allows_suspended,
        within_limit=has_room,
        spent=Ledger(case, log.session).spent,
    ):
        case Deny(rule=rule, reason=reason):
            return Denied(rule, reason)
        case Allow(needs_opinion=True) if not second_opinions.agent_with_opinion(case.agent):
            pass
        case Allow(rule=rule) if not is_approved:
            return Allowed(rule)
    return Allowed() if is_approved else Asked("")


def _approval(log: Log, proposal: Proposal, interrupt_id: str | None) -> Interrupt | None:
    if not interrupt_id:
        return None
    approvals = outcomes.approvals_of(log, proposal.call_id)
    return next((each for each in approvals if str(each.id) == interrupt_id), None)


def _still_counts(log: Log, earlier: Interrupt, proposal: Proposal, case: Case) -> bool:
    if (earlier.args, earlier.tool_version) != (proposal.args, proposal.tool_version):
        return False
    if not proposal.is_resuming and authority.lapsed_approvers(earlier):
        return False
    controls = snapshot.of(log)
    by_deadline = earlier.decided_by_id is None
    if by_deadline and (controls.allows_suspended or not earlier.deadline_missed):
        return False
    if by_deadline and not proposal.started_seq and request_context.is_objected_to(earlier):
        return False
    judge = partial(controls.policy.judge, allows_suspended=True)
    verdict = judge(case)
    if _satisfies(earlier, verdict, case):
        return True
    # The passing of time alone asks nobody again. A rule that denies the call now still stops it.
    return not isinstance(verdict, Deny) and any(
        _satisfies(earlier, judge(then), then)
        for then in call_cases.as_judged_before(log, proposal.call_id, case)
    )


def _satisfies(earlier: Interrupt, verdict: Verdict, case: Case) -> bool:
    by_deadline = earlier.decided_by_id is None
    match verdict:
        case Allow():
            return True
        case Ask(terms=terms) if not terms.stricter_than(earlier.terms, by_timeout=by_deadline):
            if not terms.approvers or (case.facts == earlier.facts and not case.facts_stale):
                return True
            approvers = Person.objects.filter(user__username__in=earlier.approvers)
            return not any(terms.unmet_condition(case, person) for person in approvers)
    return False


def _by_grant(log: Log, proposal: Proposal, case: Case, terms: Terms) -> Allowed | None:
    if snapshot.of(log).allows_suspended or not grants.no_rule_asks(terms):
        return None
    grant = grants.covering(log.session, proposal)
    if grant is None or not budgets.have_room(log, proposal.call_id, case):
        return None
    is_new = not proposal.started_seq
    if is_new and unread.is_unread_since(log, proposal, grant.interrupt.last_message):
        return None
    rule = grants.as_a_rule(grant)
    if proposal.allowed_by != rule:
        verdict_entries.record_call("call.allowed", log, proposal, case, rule)
    return Allowed(rule)


def _ask_about_outcome_again(log: Log, proposal: Proposal, case: Case, why: str) -> Asked:
    """Open another unknown-outcome request, since the approval to run again no longer counts.

    Whatever the policy now says, a person must still settle the first attempt's outcome.
    """
    match snapshot.of(log).policy.judge(case, allows_suspended=True):
        case Ask(terms=terms):
            return open_unknown_outcome_request(log, proposal, why or _ASKED_AGAIN, also=terms)
        case _:
            return open_unknown_outcome_request(
                log, proposal, why or "The policy no longer lets this call run again."
            )
