"""One line of the policy. Its keys are those of the TOML file, the API and the editor."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    WithJsonSchema,
)

from agentconsole.core.fields import storable
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.operations import Priority
from interventions.policy import conditions
from interventions.policy.durations import Rate, read_duration, read_rate, write_duration

Action = Literal["allow", "ask", "hand_over", "deny"]
OnTimeout = Literal["escalate", "expire", "allow"]


def _text(value: Any, example: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f'Must be text with a unit, like "{example}".')
    return value


def _keyword(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return value.strip().lower().replace("-", "_").replace(" ", "_")


def _plain(text: str) -> str:
    if storable(text) != text:
        raise ValueError("Holds a character that is not text.")
    return text.replace("\r\n", "\n")


def _condition(names: tuple[str, ...]) -> AfterValidator:
    def checked(source: str) -> str:
        conditions.check(source, names)
        return source

    return AfterValidator(checked)


Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=2000),
    AfterValidator(_plain),
]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100),
    AfterValidator(_plain),
]
Seconds = Annotated[
    int,
    PlainValidator(lambda value: read_duration(_text(value, "15m"))),
    PlainSerializer(write_duration),
    WithJsonSchema({"type": "string", "examples": ["15m"]}),
]
WrittenRate = Annotated[
    Rate,
    PlainValidator(lambda value: read_rate(_text(value, "3 per 24h"))),
    PlainSerializer(str),
    WithJsonSchema({"type": "string", "examples": ["3 per 24h"]}),
]
_Keyword = BeforeValidator(_keyword)


class Rule(BaseModel):
    """A rule, with each key validated on its own.

    `validation` checks the keys against each other, and `catalog` checks them against the agents.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: Name
    agent: Name | None = None
    outside: bool = False  # skips the name checks, and lets the rule allow outside calls
    tool: Name | None = None
    question: Name | None = None  # the code of a `ctx.ask`
    when: Annotated[Text, _condition(conditions.CASE_VARIABLES)] | None = None
    then: Annotated[Action, _Keyword]

    limit: WrittenRate | None = None
    answer: JsonValue = None

    code: Name | None = None
    reason: Text | None = None
    priority: Annotated[Priority, _Keyword] | None = None
    skill: Name | None = None
    approvals: Annotated[int, Field(ge=1, le=10)] = 1
    approver: Annotated[Text, _condition(conditions.APPROVER_VARIABLES)] | None = None
    comment_required: bool = False
    no_batch: bool = False
    not_starter: bool = False
    deadline: Seconds | None = None
    on_timeout: Annotated[OnTimeout, _Keyword] | None = None
    escalate_to: Name | None = None
    storm: WrittenRate | None = None

    def written(self) -> JsonObject:
        """Return the keys that differ from their defaults, as a file holds them."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @classmethod
    def read(cls, written: JsonObject) -> Self:
        return cls.model_validate(written)
