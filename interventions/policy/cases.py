"""What the policy judges: a tool call or a question, with the session around it."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from agentconsole.sdk.operations import Effect, Priority
from interventions.policy.evaluation import ConditionFailed, holds
from interventions.policy.numbers import comparable
from sessions.models import Mode, Session
from sessions.ports import Proposal, Question

STALE_FACTS = "it needs facts, and the agent sent those before the arguments were changed"
PROPOSE_AGAIN = "Reject the call and say what to change, so that the agent proposes it again."


@dataclass(frozen=True, kw_only=True)
class Case:
    agent: str
    tool: str | None = None
    question: str | None = None  # the question's code
    effect: Effect = "write"
    args: JsonObject = field(default_factory=dict)
    # the schema of the arguments, or of the answer
    schema: JsonObject = field(default_factory=dict)
    facts: JsonObject = field(default_factory=dict)
    facts_stale: bool = False  # the facts were sent for other arguments
    outside: bool = False  # another program sent the call, its facts and its agent's name
    metadata: JsonObject = field(default_factory=dict)
    customer: Customer | None = None
    reason: str = ""  # the reason that a question gives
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
            facts_stale=proposal.facts_stale,
            outside=session.mode == Mode.OUTSIDE,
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
        """Return the variables that a condition can use. Raises `ConditionFailed`."""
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

    def rests_on_stale_facts(self, condition: str, **more: Any) -> bool:
        """Return True if the facts are stale and the condition's result depends on them.

        The condition must evaluate with all the variables. `false && facts.x` has a result without
        the facts, so it does not depend on them.
        """
        if not self.facts_stale:
            return False
        try:
            holds(condition, {k: v for k, v in self.variables.items() if k != "facts"} | more)
        except ConditionFailed:
            return True
        return False
