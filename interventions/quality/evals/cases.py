"""A test case: the conversation up to a call, what was proposed, and what should have happened.

Users keep these in files, so add fields with defaults, and never rename or remove one.
"""

from base64 import b64decode
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator, model_validator

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk import model
from agentconsole.sdk.context import Context, Customer, SessionMessage
from agentconsole.sdk.evidence import File
from interventions.quality.second_opinion.briefing import Briefing
from sessions.log.events import call_id_at


class Value(BaseModel):
    # A misspelt key must not silently turn one test into another.
    model_config = ConfigDict(frozen=True, extra="forbid")


class Call(Value):
    tool: str
    args: JsonObject


class RecordedCall(Call):
    """A call with the result that the model was given."""

    result: str
    is_error: StrictBool = False


class Image(Value):
    name: str
    media_type: str
    content: str  # in Base64

    @field_validator("content")
    @classmethod
    def _require_base64(cls, content: str) -> str:
        b64decode(content, validate=True)
        return content

    def as_file(self) -> File:
        return File(self.name, b64decode(self.content), self.media_type)


class UserMessage(Value):
    role: Literal["user"]
    text: str
    images: list[Image] = []


class AssistantMessage(Value):
    role: Literal["assistant"]
    text: str = ""
    calls: list[RecordedCall] = []


Message = Annotated[UserMessage | AssistantMessage, Field(discriminator="role")]


class Case(Value):
    version: Literal[1] = 1
    agent: str
    proposed: Call
    expected: Call | None  # None if the proposed call should not have been made
    source: Literal["approved", "modified", "rejected", "spot_check"] | None = None
    comment: str = ""
    session: str = ""
    call_id: str = ""
    customer: Customer | None = None
    metadata: JsonObject = {}
    conversation: list[Message] | None = None  # None if no model of the console made the call
    recording: list[RecordedCall] = []  # results that are not in the conversation, oldest first
    briefing: Briefing | None = None
    second_opinion: Literal["approve", "modify", "reject", "unsure"] | None = None  # at the time

    @model_validator(mode="after")
    def _require_something_to_read(self) -> Self:
        if not (self.conversation or self.briefing):
            raise ValueError("A case needs a `conversation` with a message, or a `briefing`")
        return self

    @property
    def was_right(self) -> bool:
        expected = self.expected and dict(self.expected)
        return jsontext.same(dict(self.proposed), expected)

    @property
    def earlier_calls(self) -> list[RecordedCall]:
        replies = [each for each in self.conversation or () if isinstance(each, AssistantMessage)]
        return [call for reply in replies for call in reply.calls]

    def for_model(self) -> Iterator[model.Message]:
        for position, message in enumerate(self.conversation or ()):
            if isinstance(message, UserMessage):
                yield model.UserMessage(message.text, [each.as_file() for each in message.images])
                continue
            calls = {call_id_at(position, index): each for index, each in enumerate(message.calls)}
            made = [
                model.ToolCall(call.tool, jsontext.dumps_exactly(call.args), call_id)
                for call_id, call in calls.items()
            ]
            yield model.AssistantMessage(message.text, made)
            for call_id, call in calls.items():
                yield model.ToolResult(call_id, call.tool, call.result, call.is_error)

    def context(self) -> Context:
        """Return a context for instructions and toolsets. It has no host, so it can run nothing."""
        return Context(
            session_id=self.session,
            customer=self.customer,
            metadata=self.metadata,
            load_messages=lambda: list(self._session_messages()),
        )

    def _session_messages(self) -> Iterator[SessionMessage]:
        for message in self.conversation or ():
            if isinstance(message, UserMessage):
                yield SessionMessage("customer", message.text)
                continue
            if message.text:
                yield SessionMessage("agent", message.text)
            yield from (SessionMessage("tool", call.result, call.tool) for call in message.calls)
