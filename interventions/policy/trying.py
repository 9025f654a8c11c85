"""Judges a made-up call, to show what the rules would do. Neither tool nor check runs."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from agentconsole.core.display.spelling import nearest
from agentconsole.core.problems import Invalid
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from agentconsole.sdk.errors import FieldError, InvalidArguments
from interventions.policy import catalog, second_opinions
from interventions.policy.budgets.ledger import Ledger
from interventions.policy.budgets.usage import Usage, usages
from interventions.policy.cases import Case
from interventions.policy.rules import Action
from interventions.policy.terms import Terms
from interventions.policy.verdicts import Allow, Ask, Deny, Finding, HandOver, Policy, examine
from sessions import registry


@dataclass(frozen=True)
class Tried:
    then: Action
    rule: str | None
    reason: str
    findings: list[Finding]  # of every rule that is about the call, shadow rules too
    warnings: list[Finding]
    budgets: list[Usage]  # with what real calls have used
    terms: Terms | None = None
    answer: Any = None
    needs_opinion: bool = False  # the second model is not asked about a made-up call


def try_call(policy: Policy, case: Case) -> Tried:
    spent = Ledger(case).spent
    tried = partial(
        Tried,
        findings=examine(policy.rules, case),
        warnings=policy.warnings(case),
        budgets=usages(policy.rules, case, spent),
    )
    match policy.judge(case, spent=spent):
        case Allow(None):
            return tried("allow", None, f"{case.tool} only reads, and no rule stops it.")
        case Allow(str(rule), needs_opinion=True):
            if second_opinions.agent_with_opinion(case.agent):
                reason = f"The rule {rule} allows it if the second opinion agrees."
                return tried("allow", rule, reason, needs_opinion=True)
            why = second_opinions.no_model(case.agent)
            asked = second_opinions.terms_without_agreement(rule, why)
            return tried("ask", rule, asked.reason, terms=asked)
        case Allow(rule, answer):
            return tried("allow", rule, f"The rule {rule} allows it.", answer=answer)
        case Deny(denier, reason):
            return tried("deny", denier, reason)
        case Ask(terms):
            return tried("ask", terms.rule, terms.reason, terms=terms)
        case HandOver(terms):
            return tried("hand_over", terms.rule, terms.reason, terms=terms)


def made_up_case(
    *,
    agent: str,
    tool: str | None,
    question: str | None,
    args: JsonObject,
    facts: JsonObject,
    metadata: JsonObject,
    customer: Customer | None,
    outside: bool = False,
    records: JsonObject | None = None,
    now: datetime | None = None,
) -> Case:
    """Build a case, with its arguments validated as those of a real call are.

    An unknown agent counts as an outside one.
    """
    if bool(tool) == bool(question):
        raise Invalid.field("tool", "Name either a tool or a question.")
    if now and not 1970 < now.year < 3000:
        raise Invalid.field("now", "Must be a time between 1971 and 2999.")
    around: dict[str, Any] = {"facts": facts, "metadata": metadata, "customer": customer}
    around["load_records"] = lambda: records or {}
    if now:
        around["at"] = now if now.tzinfo else now.replace(tzinfo=UTC)
    if question:
        return Case(agent=agent, question=question, args=args, **around)
    if outside or agent not in registry.agents():
        return Case(agent=agent, tool=tool, args=args, outside=True, **around)
    known = {each.name: each for each in reversed(catalog.tools_of(agent))}
    if found := known.get(tool or ""):
        try:
            args = found.arguments.settle(args)
        except InvalidArguments as invalid:
            errors = [FieldError(("args", *each.path), each.message) for each in invalid.errors]
            raise Invalid(errors) from None
        around |= {"effect": found.effect, "schema": found.arguments.schema}
    elif not registry.find(agent).toolsets:
        hint = nearest(tool or "", known, "tools")
        raise Invalid.field("tool", f"{agent} has no such tool. {hint}")
    return Case(agent=agent, tool=tool, args=args, **around)
