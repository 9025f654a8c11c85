"""The rows of a timeline. Each `kind` has a template of that name."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from sessions.log.events import (
    AgentReplied,
    ContextCompacted,
    MessageReceived,
    SessionForked,
    TurnEnd,
    TurnFinished,
)
from sessions.timeline.calls import TimelineCall
from sessions.timeline.looks import Look
from sessions.timeline.requests import TimelineRequest

_ENDINGS: dict[TurnEnd, Look] = {
    "completed": Look("Turn completed", "check"),
    "cancelled": Look("Turn stopped", "stop"),
    "preempted": Look("Turn interrupted", "stop"),
    "max_steps": Look("Turn ended at its step limit", "alert", "warn"),
    "token_budget": Look("Turn ended at its token budget", "alert", "warn"),
    "failed": Look("Turn failed", "error", "danger"),
}


@dataclass
class Item:
    kind: ClassVar[str]
    is_anchor: ClassVar[bool] = False  # whether a stretch of the log can begin with it

    seq: int
    at: datetime
    through: int = field(init=False)  # its last event, which a fork from it includes

    def __post_init__(self) -> None:
        self.through = self.seq

    @property
    def template(self) -> str:
        return f"sessions/timeline/{self.kind}.html"

    @property
    def is_settled(self) -> bool:
        """Return True if no later event is expected to change this item."""
        return True


@dataclass
class Message(Item):
    kind = "message"
    is_anchor = True
    message: MessageReceived
    queued: bool = False
    stopped: bool = False  # a stop came before the agent had read it

    @property
    def is_settled(self) -> bool:
        return not self.queued


@dataclass
class Reply(Item):
    kind = "reply"
    is_anchor = True
    reply: AgentReplied


@dataclass
class Answer(Reply):
    """A turn's final text that no reply has shown, such as a workflow's answer."""

    is_anchor = False


@dataclass
class Calls(Item):
    """The calls of one reply, one operation of a workflow, or a run of plain reads."""

    kind = "calls"
    is_anchor = True
    calls: list[TimelineCall]
    by_model: bool = False

    @property
    def is_reading(self) -> bool:
        return self.by_model and all(call.is_plain_read for call in self.calls)

    @property
    def only(self) -> TimelineCall | None:
        return self.calls[0] if len(self.calls) == 1 else None

    @property
    def look(self) -> Look:
        if self.is_reading:
            return Look("Read", "eye")
        return self.only.mark if self.only else Look("In parallel", "parallel")

    @property
    def is_settled(self) -> bool:
        return all(call.is_settled for call in self.calls)


@dataclass
class Pause(Item):
    """A request that is not about any one call, such as a loop guard."""

    kind = "pause"
    is_anchor = True
    request: TimelineRequest

    @property
    def is_settled(self) -> bool:
        return not self.request.is_open


@dataclass
class Compaction(Item):
    kind = "compaction"
    compacted: ContextCompacted


@dataclass
class Fork(Item):
    kind = "fork"
    forked: SessionForked


@dataclass
class Ending(Item):
    kind = "ending"
    finished: TurnFinished
    handed_over: bool = False

    @property
    def look(self) -> Look:
        if self.handed_over:
            return Look("Turn ended, since a person has the conversation", "team")
        return _ENDINGS[self.finished.reason]


@dataclass
class Note(Item):
    kind = "note"
    look: Look
    by: str = ""
    detail: str = ""
