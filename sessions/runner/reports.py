"""The reports that work outside a transaction sends to the next tick."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentconsole.sdk import operations
from agentconsole.sdk.model import Reply
from agentconsole.sdk.operations import Operation
from agentconsole.sdk.tools import AnyTool
from sessions.calls.results import Result
from sessions.files import StoredEvidence
from sessions.log.events import CallRequested, ContextCompacted, ModelFailed, ModelUsed
from sessions.ports import Proposal

if TYPE_CHECKING:
    from sessions.runner.model.model_call import ModelCall
    from sessions.runner.tools.execution import ToolExecution

Answer = Future[operations.Answer]


@dataclass(frozen=True)
class UnknownOutcome:
    """A write ended in a way that does not say whether it took effect."""

    cause: str


@dataclass(frozen=True)
class Suspended:
    """The code exited by raising `Suspend`."""


Ending = Result | UnknownOutcome | Suspended


@dataclass(frozen=True)
class Ready:
    tool: AnyTool
    proposal: Proposal


@dataclass(frozen=True)
class MissingTool:
    explanation: str


Preparation = Ready | Result | MissingTool


@dataclass(frozen=True)
class Prepared:
    call_id: str
    result: Preparation


@dataclass(frozen=True)
class OperationRequested:
    """User code is at an operation, and waits for `answer`. The tick gives `request` its id."""

    execution: "ToolExecution"
    request: CallRequested
    operation: Operation
    evidence: tuple[StoredEvidence, ...]
    answer: Answer
    is_same_function: bool  # it has captured the same values as on the earlier run


@dataclass(frozen=True)
class Ended:
    """A tool, a workflow or a step has ended. A step's function waits for `answer`."""

    execution: "ToolExecution"
    call_id: str
    name: str
    attempt: int
    is_write: bool
    ending: Ending
    ms: int
    answer: Answer | None = None


@dataclass(frozen=True)
class TimedOut:
    execution: "ToolExecution"
    call_id: str
    seconds: float


@dataclass(frozen=True)
class Replied:
    reply: Reply
    secrets: dict[str, tuple[str, ...]]  # by tool


@dataclass(frozen=True)
class FromModel:
    """A model call's reply, failure or compaction. A failure with no `retry_in` is final."""

    model_call: "ModelCall"
    news: Replied | ModelFailed | ContextCompacted


Report = Prepared | OperationRequested | Ended | TimedOut | FromModel | ModelUsed
