"""The operations that user code can ask its host for, and the answers that it can get."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.evidence import Evidence, File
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


# The branch names for operations on a thread that user code started. `THREAD` is used outside a
# step, and `DETACHED` inside one.
THREAD, DETACHED = "thread", "detached"
# What a person can choose when a run does not match the earlier ones.
GO_ON, REUSE, STOP = "Go on", "It is the same: use the earlier result", "Stop"


@dataclass(frozen=True)
class Slot:
    """Where user code is when it reaches an operation."""

    scope: str  # the id of the enclosing step, or empty in the tool or workflow itself
    name: str
    branch: str = ""
    waits: int = 0  # how often it has been told `Later`
    choice: str = ""  # a person's answer to a `Confirm`


@dataclass(frozen=True)
class Ask:
    reason: str
    code: str
    priority: Priority
    schema: JsonObject
    evidence: Sequence[Evidence] = ()
    default: Any = None
    identity: str = ""  # if set, this is matched in place of the other fields


@dataclass(frozen=True)
class HandOver:
    reason: str
    priority: Priority


@dataclass(frozen=True)
class Step:
    effect: Effect
    timeout: float | None
    captured: str = ""  # see `captures`


@dataclass(frozen=True)
class CallTool:
    tool: Any  # the `Tool` that was passed, which is the one that must run
    args: JsonObject
    args_in_0_1: JsonObject | None = None  # as that release wrote them, to match its journals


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
    """An operation's result. `value` is from `values.encode`, and `text` says what went wrong."""

    outcome: Outcome
    value: Any = None
    text: str = ""
    comment: str = ""
    order: int = 0  # concurrent branches get their results in this order


@dataclass(frozen=True)
class Enter:
    """The step's start is recorded, and its function may run."""

    step_id: str


@dataclass(frozen=True)
class Wait:
    """There is no result yet, so the code must unwind."""


@dataclass(frozen=True)
class Later:
    """Let the other branches claim their stored operations, then begin this one again."""


@dataclass(frozen=True)
class Confirm:
    """This run does not match the earlier ones, so a person must answer this first."""

    question: Ask


Answer = Done | Enter | Wait | Later | Confirm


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

    def begin(self, slot: Slot, operation: Operation) -> Future[Answer]: ...

    def check_finished(self, scope: str) -> Confirm | None:
        """Return a question if a function ended without reaching a write that it made before."""

    def leave(self, step_id: str, exit: Exit) -> Future[Done | Wait]: ...

    def generate(self, model: str | Model | None, request: ModelRequest) -> Future[Reply]: ...

    def files(self) -> Sequence[File]: ...
