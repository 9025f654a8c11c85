"""What the policy judges: a tool call or a question, with the session around it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from agentconsole.core import clock
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from agentconsole.sdk.operations import Effect, Priority
from interventions.policy import evaluation, variables
from interventions.policy.evaluation import Bound, ConditionFailed
from interventions.policy.numbers import comparable
from interventions.policy.variables import Path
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
    at: datetime = field(default_factory=lambda: clock.now())  # `now`, in a condition
    # Finding the records reads the log, so it is called only when a condition needs them.
    load_records: Callable[[], JsonObject] = field(default=dict, compare=False)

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
    def records(self) -> JsonObject:
        return self.load_records()

    def holds(self, condition: str, **more: Any) -> bool:
        """Evaluate a condition, with `more` as further variables. Raises `ConditionFailed`."""
        paths = variables.read_by(condition)
        if more:
            return evaluation.holds(condition, self.select(paths) | more)
        if paths not in self._bound:
            self._bound[paths] = evaluation.bind(self.select(paths))
        return evaluation.holds(condition, self._bound[paths])

    def rests_on_stale_facts(self, condition: str, **more: Any) -> bool:
        """Return True if the facts are stale and the condition's result depends on them.

        The condition must evaluate with all the variables. `false && facts.x` has a result without
        the facts, so it does not depend on them.
        """
        if not self.facts_stale:
            return False
        others = frozenset(path for path in variables.read_by(condition) if path[0] != "facts")
        try:
            evaluation.holds(condition, self.select(others) | more)
        except ConditionFailed:
            return True
        return False

    def select(self, paths: frozenset[Path]) -> dict[str, Any]:
        """Return some parts of the variables, as conditions see them. Raises `ConditionFailed`."""
        try:
            return variables.select(paths, self.variable, self._comparable)
        except (ValueError, RecursionError):
            raise ConditionFailed("a value is too large or too deeply nested") from None

    def variable(self, name: str) -> Any:
        """Return a variable as it arrived. It is None if the case has no such variable."""
        match name:
            case "args" | "facts" | "metadata" | "records" | "agent":
                return getattr(self, name)
            case "customer":
                return asdict(self.customer or Customer("", "", ""))
            case "tool":
                return self.tool or ""
            case "now":
                return self.at
        return None

    def _comparable(self, path: Path, value: Any) -> Any:
        if path not in self._converted:
            schema = self.schema if path[0] == "args" and not self.question else None
            self._converted[path] = comparable(value, schema, path[1:])
        return self._converted[path]

    @cached_property
    def _converted(self) -> dict[Path, Any]:
        return {}

    @cached_property
    def _bound(self) -> dict[frozenset[Path], Bound]:
        return {}
