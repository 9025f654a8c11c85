"""What an outside agent sends, and what it is told."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from agentconsole.core.http.api.bodies import Input
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk import operations
from agentconsole.sdk.context import DEFAULT_TIMEOUT
from interventions.outside.evidence import EvidenceIn
from interventions.outside.messages import Entry, SentMessage, entries
from sessions.api.schemas import CustomerIn

MAX_MESSAGES = 1000

Name = Annotated[str, Field(min_length=1, max_length=128, pattern=r"^[^\p{C}]+$")]
Key = Annotated[str, Field(min_length=1, max_length=1000)]


class CallIn(Input):
    agent: Name
    conversation: Key
    key: Key
    tool: Name
    args: JsonObject
    args_schema: JsonObject | None = Field(None, alias="schema")
    summary: str | None = None
    facts: JsonObject = {}
    preview: Any = Field("", description="What the call would do, as text or as JSON.")
    evidence: list[EvidenceIn] = Field([], max_length=50)
    secret: list[str] = Field([], max_length=1000)
    locked: list[str] = Field([], max_length=1000)
    modifiable: bool = True
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0, le=7 * 86_400)
    customer: CustomerIn | None = None
    metadata: JsonObject = {}
    messages: list[SentMessage] = Field([], max_length=MAX_MESSAGES)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, body: Any) -> Any:
        return {k: v for k, v in body.items() if v is not None} if isinstance(body, dict) else body

    @cached_property
    def history(self) -> list[Entry]:
        return entries(self.messages)


class ReportIn(Input):
    """How an attempt ended, or why it has not ended yet. Send one field besides `attempt`."""

    result: Any = None
    error: str | None = Field(None, description="Nothing happened.")
    unknown: str | None = Field(None, description="Something may have happened.")
    paused: Literal[True] | None = Field(None, description="It stopped, and will `start` again.")
    waiting_for: UUID | None = Field(None, description="It runs, and waits for this request.")
    attempt: int | None = Field(None, ge=1, description="From `start`; by default the latest.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        choices = (self.result, self.error, self.unknown, self.paused, self.waiting_for)
        said = [each for each in choices if each is not None]
        if len(said) > 1 or not (said or "result" in self.model_fields_set):
            raise ValueError("send exactly one of result, error, unknown, paused and waiting_for")
        return self


class WithdrawalIn(Input):
    reason: str = Field("", max_length=2000)


class Claim(BaseModel):
    """Run the call once, with these arguments and your own values of the secret ones."""

    attempt: int
    args: JsonObject
    note: str = Field(description="If a person changed the arguments: tell the model this.")


class Outcome(BaseModel):
    status: operations.Outcome
    text: str = Field(description="What to tell the model.")
    result: Any = None
    comment: str = ""


class Standing(BaseModel):
    outcome: Outcome | None = Field(description="Null until the call has ended.")
