"""Judges a made-up call, to show what the rules would do. Neither tool nor check runs."""

from dataclasses import dataclass
from typing import Any

from agentconsole.core.display.spelling import nearest
from agentconsole.core.problems import Invalid
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from agentconsole.sdk.errors import FieldError, InvalidArguments
from interventions.policy import catalog
from interventions.policy.cases import Case
from interventions.policy.rules import Action
from interventions.policy.terms import Terms
from interventions.policy.verdicts import Allow, Ask, Deny, Finding, HandOver, Policy
from sessions import registry


@dataclass(frozen=True)
class Tried:
    then: Action
    rule: str | None
    reason: str
    findings: list[Finding]
    terms: Terms | None = None
    answer: Any = None


def try_call(policy: Policy, case: Case) -> Tried:
    findings = policy.examine(case)
    match policy.judge(case):
        case Allow(None):
            return Tried("allow", None, f"{case.tool} only reads, and no rule matches.", findings)
        case Allow(rule, answer):
            return Tried("allow", rule, f"The rule {rule} allows it.", findings, answer=answer)
        case Deny(denier, reason):
            return Tried("deny", denier, reason, findings)
        case Ask(terms):
            return Tried("ask", terms.rule, terms.reason, findings, terms)
        case HandOver(terms):
            return Tried("hand_over", terms.rule, terms.reason, findings, terms)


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
) -> Case:
    """Build a case, with its arguments validated as those of a real call are.

    An unknown agent counts as an outside one.
    """
    if bool(tool) == bool(question):
        raise Invalid.field("tool", "Name either a tool or a question.")
    around: dict[str, Any] = {"facts": facts, "metadata": metadata, "customer": customer}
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
