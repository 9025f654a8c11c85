"""Writes the audit entries of the calls and questions that a rule decided."""

from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions import audit_entries
from interventions.controls import budgets, snapshot
from interventions.policy.cases import Case
from interventions.policy.verdicts import examine
from sessions.log.append import Log
from sessions.ports import Proposal


def record_call(action: str, log: Log, proposal: Proposal, case: Case, rule: str) -> None:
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
        rules=[rule],
        policy_version=policy.version,
        warnings=warnings or None,
        budgets=budgets.of_call(log, proposal.call_id, case),
        shadow=shadow_matches(log, case),
    )


def record_answer(log: Log, case: Case, action: str, rule: str | None, answer: object) -> None:
    audit_entries.record_call(
        action,
        log.session,
        "",
        case.reason,
        code=case.question,
        value=answer,
        rules=[rule],
        policy_version=snapshot.of(log).policy.version,
        shadow=shadow_matches(log, case),
    )


def shadow_matches(log: Log, case: Case) -> JsonObject | None:
    """Return the `then` of each shadow rule that matches, by its name."""
    findings = examine(snapshot.of(log).policy.shadows, case)
    return {each.rule.name: each.rule.then for each in findings if each.matches} or None
