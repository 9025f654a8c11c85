"""What the work outside a transaction tells the next tick."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentconsole.sdk import operations
from agentconsole.sdk.model import Reply
from agentconsole.sdk.operations import Operation
from agentconsole.sdk.tools import AnyTool
from sessions.calls.results import Result
from sessions.files import Exhibit
from sessions.log.events import CallRequested, ContextCompacted, ModelFailed, ModelUsed
from sessions.ports import Proposal

if TYPE_CHECKING:
    from sessions.runner.model.model_call import Thought
    from sessions.runner.tools.execution import Body

Answer = Future[operations.Answer]


@dataclass(frozen=True)
class Doubt:
    """A write ended in a way that does not say whether it took effect."""

    cause: str


@dataclass(frozen=True)
class Unwound:
    """The code left by `Suspend`."""


Ending = Result | Doubt | Unwound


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
class Reached:
    """User code is at an operation, and waits for `answer`. The tick gives `request` its id."""

    body: "Body"
    request: CallRequested
    operation: Operation
    evidence: tuple[Exhibit, ...]
    answer: Answer
    is_same_function: bool  # it has captured the same values as on the earlier run


@dataclass(frozen=True)
class Ended:
    """A body, or a step inside one, is over. A step's function waits for `answer`."""

    body: "Body"
    call_id: str
    name: str
    attempt: int
    is_write: bool
    ending: Ending
    ms: int
    answer: Answer | None = None


@dataclass(frozen=True)
class TimedOut:
    body: "Body"
    call_id: str
    seconds: float


@dataclass(frozen=True)
class Replied:
    reply: Reply
    secrets: dict[str, tuple[str, ...]]  # by tool


@dataclass(frozen=True)
class FromModel:
    """A `ModelFailed` with no `retry_in` is the last."""

    thought: "Thought"
    news: Replied | ModelFailed | ContextCompacted


Report = Prepared | Reached | Ended | TimedOut | FromModel | ModelUsed
