"""What the policy judges: a tool call or a question, with the session around it."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

from agentconsole.sdk.context import Customer
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.operations import Effect, Priority
from interventions.policy.evaluation import ConditionFailed
from interventions.policy.numbers import comparable
from sessions.models import Session
from sessions.ports import Proposal, Question


@dataclass(frozen=True, kw_only=True)
class Case:
    agent: str
    tool: str | None = None
    question: str | None = None  # its code
    effect: Effect = "write"
    args: JsonObject = field(default_factory=dict)
    schema: JsonObject = field(default_factory=dict)  # of the arguments, or of the answer
    facts: JsonObject = field(default_factory=dict)
    metadata: JsonObject = field(default_factory=dict)
    customer: Customer | None = None
    reason: str = ""  # a question's own
    priority: Priority = "normal"

    @classmethod
    def of_call(cls, session: Session, proposal: Proposal) -> Self:
        return cls(
            agent=session.agent,
            tool=proposal.tool,
            effect=proposal.effect,
            args=proposal.args,
            schema=proposal.schema,
            facts=proposal.facts,
            metadata=session.metadata,
            customer=session.customer,
        )

    @classmethod
    def of_question(cls, session: Session, question: Question) -> Self:
        return cls(
            agent=session.agent,
            question=question.code,
            args={"reason": question.reason, "default": question.default},
            schema=question.schema,
            metadata=session.metadata,
            customer=session.customer,
            reason=question.reason,
            priority=question.priority,
        )

    @cached_property
    def variables(self) -> dict[str, Any]:
        """What a condition sees. Raises `ConditionFailed`."""
        customer = self.customer or Customer("", "", "")
        try:
            return {
                "args": comparable(self.args, None if self.question else self.schema),
                "facts": comparable(self.facts),
                "metadata": comparable(self.metadata),
                "customer": comparable(asdict(customer)),
            }
        except (ValueError, RecursionError):
            raise ConditionFailed("a value is too large or too deeply nested") from None
