"""What user code asks of whatever runs it, and the answers that it can get."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from agentconsole.sdk.evidence import Evidence, File
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.model import Model, ModelRequest, Reply

Effect = Literal["read", "idempotent", "write"]
Priority = Literal["critical", "high", "normal", "low"]
Outcome = Literal[
    "ok",
    "error",  # nothing happened, and the text says why
    "crashed",  # a read or an idempotent call raised
    "timeout",
    "invalid",  # no such tool, or arguments that do not fit
    "rejected",
    "denied",
    "expired",
    "cancelled",
    "simulated",  # a write in a rehearsal
]


class Suspend(BaseException):
    """Unwinds user code at a pause or a stop. `except Exception` cannot swallow it."""


@dataclass(frozen=True)
class Slot:
    """Where an operation stands in its function, the same on every run from the top."""

    scope: str  # the id of the enclosing call or step
    name: str
    occurrence: int


@dataclass(frozen=True)
class Ask:
    reason: str
    code: str
    priority: Priority
    schema: JsonObject
    evidence: Sequence[Evidence] = ()
    default: Any = None


@dataclass(frozen=True)
class HandOver:
    reason: str
    priority: Priority


@dataclass(frozen=True)
class Step:
    effect: Effect
    timeout: float | None


@dataclass(frozen=True)
class CallTool:
    tool: str
    ref: str
    args: JsonObject


@dataclass(frozen=True)
class RunAgent:
    agent: str
    message: str


@dataclass(frozen=True)
class Receive:
    name: str


Operation = Ask | HandOver | Step | CallTool | RunAgent | Receive


@dataclass(frozen=True)
class Done:
    """`value` is in the form of `values.encode`; `text` says what went wrong."""

    outcome: Outcome
    value: Any = None
    text: str = ""
    comment: str = ""


@dataclass(frozen=True)
class Enter:
    """The step's start is on record, and its function may run."""

    step_id: str


@dataclass(frozen=True)
class Wait:
    """There is no result yet, so the code must unwind."""


@dataclass(frozen=True)
class Returned:
    value: Any


@dataclass(frozen=True)
class Raised:
    error: BaseException


Exit = Returned | Raised


class Host(Protocol):
    """Runs one entry into a tool or a workflow. Its methods may be called from any thread."""

    @property
    def cancelled(self) -> bool: ...

    def begin(self, slot: Slot, operation: Operation) -> Future[Done | Enter | Wait]: ...

    def leave(self, step_id: str, exit: Exit) -> Future[Done | Wait]: ...

    def generate(self, model: str | Model | None, request: ModelRequest) -> Future[Reply]: ...

    def files(self) -> Sequence[File]: ...
