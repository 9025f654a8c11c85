"""The bodies that the session routes take and give."""

import base64
from datetime import datetime
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field, field_validator

from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.dates import Moment
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.agent import Agent, IfBusy
from agentconsole.sdk.context import Customer
from agentconsole.sdk.evidence import File
from sessions.models import Mode, Session, Status
from sessions.search.queries import Filters

Author = Literal["customer", "staff"]
LARGEST_SEQ = 2**31 - 1


class CustomerIn(Input):
    id: str = Field(description="Your own id for them. A whole number becomes text.")
    name: str | None = None
    url: str | None = Field(None, description="Their record in your system.")

    @field_validator("id", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value

    def value(self) -> Customer:
        return Customer(self.id, self.name or "", self.url or "")


class FileIn(Input):
    name: str = Field(min_length=1, max_length=255)
    content: bytes = Field(description="In base64.", json_schema_extra={"format": "byte"})
    media_type: str = Field("", max_length=255, description="By default, the name decides.")

    @field_validator("content", mode="before")
    @classmethod
    def _decoded(cls, content: Any) -> bytes:
        try:
            return base64.b64decode("".join(content.split()), validate=True)
        except (ValueError, AttributeError):
            raise ValueError("must be base64 text") from None

    def value(self) -> File:
        return File(self.name, self.content, self.media_type)


class NewSession(Input):
    agent: str
    message: str
    customer: CustomerIn | None = None
    metadata: JsonObject | None = Field(None, description="For tools and rules, not the model.")
    author: Author = "customer"
    files: list[FileIn] = []


class NewMessage(Input):
    text: str
    if_busy: IfBusy | None = Field(None, description="By default, the agent's own choice.")
    author: Author = "customer"
    files: list[FileIn] = []


class Fork(Input):
    at: int | None = Field(None, ge=1, le=LARGEST_SEQ, description="The last `seq` to keep.")


class Callback(Input):
    value: Any = None


class Answer(Input):
    text: str


class HandBack(Input):
    note: str = ""


class CustomerOut(BaseModel):
    id: str
    name: str
    url: str


class SessionOut(BaseModel):
    id: UUID
    agent: str
    status: Status
    mode: Mode
    title: str
    customer: CustomerOut | None
    metadata: JsonObject
    started_by: str
    created_at: datetime
    updated_at: datetime
    last_seq: int
    steps: int
    input_tokens: int
    output_tokens: int
    cost: str | None
    parent: UUID | None
    forked_from: UUID | None
    taken_over_by: str | None
    held_for: str | None

    @classmethod
    def of(cls, session: Session) -> Self:
        customer = session.customer
        return cls(
            id=session.id,
            agent=session.agent,
            status=Status(session.status),
            mode=Mode(session.mode),
            title=session.title,
            customer=customer and CustomerOut.model_validate(customer, from_attributes=True),
            metadata=session.metadata,
            started_by=session.started_by.name,
            created_at=session.created_at,
            updated_at=session.updated_at,
            last_seq=session.last_seq,
            steps=session.steps,
            input_tokens=session.input_tokens,
            output_tokens=session.output_tokens,
            cost=None if session.cost is None else f"{session.cost.normalize():f}",
            parent=session.parent_id,
            forked_from=session.forked_from_id,
            taken_over_by=session.taken_over_by or None,
            held_for=session.held_for or None,
        )


class SessionQuery(BaseModel):
    q: str = Field(
        "",
        max_length=200,
        description="Words that were said, or that are in arguments, the title, the agent or the "
        "customer; or the start of the id.",
    )
    agent: str = ""
    status: Status | None = None
    customer: str = ""
    since: Moment | None = Field(None, description="When the session started.")
    until: Moment | None = Field(None, description="Not included.")
    metadata: list[str] = Field([], max_length=10, description="Each is `key=value`.")
    on_hold: bool | None = None
    taken_over: bool | None = None

    def filters(self) -> Filters:
        return Filters(**dict(self) | {"status": self.status or ""})


class MatchOut(BaseModel):
    seq: int
    by: str
    text: str = Field(description="The part of the line around the first word that matched.")


class ListedSession(SessionOut):
    match: MatchOut | None = Field(None, description="The line that best matches `q`.")


class Accepted(BaseModel):
    """The action was accepted. The session's events show its result."""

    session: UUID


class EventOut(BaseModel):
    seq: int
    type: str
    at: str = Field(json_schema_extra={"format": "date-time"})
    data: JsonObject


class ToolOut(BaseModel):
    name: str
    description: str
    effect: str


class AgentOut(BaseModel):
    name: str
    description: str
    tools: list[ToolOut] = Field(description="Without those that are chosen at each step.")

    @classmethod
    def of(cls, agent: Agent) -> Self:
        tools = [
            ToolOut.model_validate(t, from_attributes=True) for t in agent.fixed_tools.values()
        ]
        return cls(name=agent.name, description=agent.description, tools=tools)
