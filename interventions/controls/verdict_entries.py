"""Writes the audit entries of the calls and questions that a rule decided."""

from dataclasses import asdict

from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions import audit_entries
from interventions.controls import budgets, limits, snapshot
from interventions.controls.agreement import Agreed
from interventions.policy.budgets.ledger import Ledger
from interventions.policy.budgets.usage import usages
from interventions.policy.cases import Case
from interventions.policy.rules import Rule
from interventions.policy.verdicts import examine
from sessions.log.append import Log
from sessions.ports import Proposal

_STOPPING = ("ask", "hand_over", "deny")


def record_call(
    action: str,
    log: Log,
    proposal: Proposal,
    case: Case,
    rule: str | None,
    agreed: Agreed | None = None,
) -> None:
    policy = snapshot.of(log).policy
    warnings = [{"code": each.rule.name, "text": each.warning} for each in policy.warnings(case)]
    audit_entries.record_call(
        action,
        log.session,
        proposal.tool,
        proposal.summary,
        call_id=proposal.call_id,
        proposed_args=masking.mask_arguments(proposal.args, proposal.secret),
        facts=masking.mask_in_value(proposal.facts, proposal.args, proposal.secret) or None,
        model=proposal.model,
        rules=[rule] if rule else None,
        policy_version=policy.version,
        warnings=warnings or None,
        second_opinion=agreed and asdict(agreed),
        budgets=budgets.of_call(log, proposal.call_id, case),
        **shadow_details(log, proposal.call_id, case),
    )


def record_answer(
    log: Log, call_id: str, case: Case, action: str, rule: str | None, answer: object
) -> None:
    audit_entries.record_call(
        action,
        log.session,
        "",
        case.reason,
        code=case.question,
        value=answer,
        rules=[rule],
        policy_version=snapshot.of(log).policy.version,
        **shadow_details(log, call_id, case),
    )


def record_shadowed_read(log: Log, proposal: Proposal, case: Case, rule: str | None) -> None:
    """An allowed read gets an entry only if a shadow rule would have stopped it."""
    stricter = [each for each in snapshot.of(log).policy.shadows if each.then in _STOPPING]
    is_stopped = any(each.matches or each.failure for each in examine(stricter, case))
    if is_stopped and not proposal.started_seq:
        record_call("call.allowed", log, proposal, case, rule)


def shadow_details(log: Log, call_id: str, case: Case) -> JsonObject:
    """Return, by name, the `then` of each shadow rule that matches, and why any other failed."""
    findings = examine(snapshot.of(log).policy.shadows, case)
    matched = [e.rule for e in findings if e.matches and _has_room(log, call_id, case, e.rule)]
    return {
        "shadow": {rule.name: rule.then for rule in matched} or None,
        "shadow_unchecked": {e.rule.name: e.failure for e in findings if e.failure} or None,
    }


def _has_room(log: Log, call_id: str, case: Case, rule: Rule) -> bool:
    used = usages([rule], case, Ledger(case, log.session, call_id).spent)
    fits = all(each.fits for each in used)
    return fits and (rule.limit is None or limits.use(log.session, call_id, rule))
