"""The console's answers. Members that are not named here are kept as attributes too."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk import operations

RequestStatus = Literal["open", "approved", "rejected", "answered", "expired", "cancelled"]


class _Answer(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")


class Session(_Answer):
    id: str
    agent: str
    status: Literal["running", "waiting", "idle", "failed"]


class Event(_Answer):
    seq: int
    type: str
    at: datetime
    data: JsonObject


class Request(_Answer):
    """An interrupt. Secret arguments are masked."""

    id: str
    session: str
    kind: str
    status: RequestStatus
    tool: str | None = None
    args: JsonObject | None = None
    revision: int = 1
    actions: list[str] = []
    unread_message: int | None = None


class Claim(_Answer):
    """The right to run a call once, with these arguments. Secret ones are left out."""

    attempt: int
    args: JsonObject
    note: str = ""  # tells the model what a person changed


class Outcome(_Answer):
    """How a call ended."""

    status: operations.Outcome
    text: str  # for the model
    result: Any = None
    comment: str = ""


class Held(_Answer):
    """The call is approved, but its agent or tool is paused."""

    reason: str
    retry_after: float


class StreamToken(_Answer):
    """Lets a customer's browser follow, and write to, one session."""

    token: str
    session: str
    expires_at: datetime
