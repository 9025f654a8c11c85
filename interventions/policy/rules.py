"""One line of the policy. Its keys are those of the TOML file, the API and the editor."""

from typing import Annotated, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    Tag,
    WithJsonSchema,
)

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.operations import Effect, Priority
from interventions.policy import conditions, names
from interventions.policy.budgets.definition import Budget
from interventions.policy.durations import Rate, read_duration, read_rate, write_duration
from interventions.policy.keys import Keyword, Text, plain, text_with_unit
from interventions.policy.percentages import read_percentage, write_percentage

Action = Literal["allow", "ask", "hand_over", "deny", "warn"]
OnTimeout = Literal["escalate", "expire", "allow"]


def _condition(variables: tuple[str, ...]) -> AfterValidator:
    def checked(source: str) -> str:
        conditions.check(source, variables)
        return source

    return AfterValidator(checked)


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100),
    AfterValidator(plain),
]
# Longer than a name, which a glob may have to spell with `[*]` for `*`.
Glob = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=300),
    AfterValidator(plain),
]
Seconds = Annotated[
    int,
    PlainValidator(lambda value: read_duration(text_with_unit(value, "15m"))),
    PlainSerializer(write_duration),
    WithJsonSchema({"type": "string", "examples": ["15m"]}),
]
WrittenRate = Annotated[
    Rate,
    PlainValidator(lambda value: read_rate(text_with_unit(value, "3 per 24h"))),
    PlainSerializer(str),
    WithJsonSchema({"type": "string", "examples": ["3 per 24h"]}),
]
Percentage = Annotated[
    float,
    PlainValidator(lambda value: read_percentage(text_with_unit(value, "5%"))),
    PlainSerializer(write_percentage),
    WithJsonSchema({"type": "string", "examples": ["5%"]}),
]

_Item = TypeVar("_Item")
# The discriminator keeps a mistake from being reported once for each of the two forms.
OneOrMore = Annotated[
    Annotated[_Item, Tag("one")]
    | Annotated[tuple[_Item, ...], Field(min_length=1, max_length=200), Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list | tuple) else "one"),
]


class Rule(BaseModel):
    """A rule, with each key validated on its own.

    `validation` checks the keys against each other, and `catalog` checks them against the agents.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: Name
    agent: OneOrMore[Glob] | None = None
    outside: bool = False  # skips the name checks, and lets the rule allow outside calls
    tool: OneOrMore[Glob] | None = None
    effect: OneOrMore[Annotated[Effect, Keyword]] | None = None
    question: Name | None = None  # the code of a `ctx.ask`
    when: Annotated[Text, _condition(conditions.CASE_VARIABLES)] | None = None
    then: Annotated[Action, Keyword]
    shadow: bool = False  # it decides nothing, and Insights reports what it would have done

    limit: WrittenRate | None = None
    budget: OneOrMore[Budget] | None = None
    answer: JsonValue = None
    spot_check: Percentage | None = None  # of the writes that it allows, or has people approve
    max_error: Percentage | None = None
    second_opinion: bool = False  # it allows a write only if the agent's second model agrees

    code: Name | None = None
    reason: Text | None = None
    priority: Annotated[Priority, Keyword] | None = None
    skill: Name | None = None
    approvals: Annotated[int, Field(ge=1, le=10)] = 1
    approver: Annotated[Text, _condition(conditions.APPROVER_VARIABLES)] | None = None
    comment_required: bool = False
    no_batch: bool = False
    not_starter: bool = False
    deadline: Seconds | None = None
    on_timeout: Annotated[OnTimeout, Keyword] | None = None
    escalate_to: Name | None = None
    storm: WrittenRate | None = None

    @property
    def budgets(self) -> tuple[Budget, ...]:
        return names.listed(self.budget)

    @property
    def expressions(self) -> list[tuple[str, str]]:
        """Return the source of each CEL expression in the rule, with its key."""
        written = [("when", self.when), ("approver", self.approver)]
        written += [("budget", each.sum) for each in self.budgets]
        return [(key, source) for key, source in written if source]

    def covers(self, agent: str, tool: str, effect: str) -> bool:
        """Return True if the rule is about calls of this tool, whatever their arguments."""
        return (
            self.question is None
            and names.includes(self.tool, tool)
            and names.includes(self.agent, agent)
            and names.includes(self.effect, effect)
        )

    def written(self) -> JsonObject:
        """Return the keys that differ from their defaults, as a file holds them."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @classmethod
    def read(cls, written: JsonObject) -> Self:
        return cls.model_validate(written)
