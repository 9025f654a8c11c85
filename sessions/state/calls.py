"""The calls of a session that have no result yet, and the results that user code will replay."""

from dataclasses import dataclass, field
from typing import Literal

from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.operations import Effect
from sessions.events import CallFinished, CallKind, InterruptKind, InterruptResolved

CallStatus = Literal[
    "pending",  # new or approved
    "asked",  # its interrupt is open
    "settled",  # its interrupt ended in a way that gives it a result
    "running",  # started; if no body is at work on it, it was cut off
    "paused",
]


@dataclass
class Call:
    id: str
    kind: CallKind
    name: str
    turn: int
    parent: str = ""  # empty for the model's calls, and for a workflow itself
    slot: str = ""
    ref: str = ""
    model: str = ""
    status: CallStatus = "pending"
    effect: Effect = "read"

    written: str = ""  # the model's text of the arguments
    truncated: bool = False
    args: JsonObject | None = None
    secret: tuple[str, ...] = ()
    summary: str = ""
    tool_version: str = ""

    interrupt_id: str | None = None
    interrupt_kind: InterruptKind | None = None
    proposed: JsonObject | None = None  # as first shown to a person
    resolution: InterruptResolved | None = None
    change_comment: str | None = None  # set once a person has modified it
    rule: str | None = None

    attempt: int = 0  # the `seq` of its latest start
    waiting_on: tuple[str, ...] = ()
    child: str | None = None
    doubted: bool = False  # some attempt had an unknown outcome
    insisted: bool = False  # a person said to run it again, which outranks an earlier stop
    superseded: bool = False  # its function reached this place again, with something else
    forked: bool = False  # it belongs to the session that this one was forked from

    @property
    def in_doubt(self) -> bool:
        return self.status == "asked" and self.interrupt_kind == "unknown_outcome"

    @property
    def approved_in(self) -> str | None:
        approved = self.resolution is not None and self.resolution.outcome == "approved"
        return self.interrupt_id if approved else None

    @property
    def changes(self) -> JsonObject:
        """The arguments that a person changed, with their new values."""
        if self.change_comment is None or self.proposed is None or self.args is None:
            return {}
        names = [*self.args, *(name for name in self.proposed if name not in self.args)]
        return {n: self.args.get(n) for n in names if self.args.get(n) != self.proposed.get(n)}


@dataclass(frozen=True)
class Entry:
    """What happened at one place in a function."""

    call_id: str
    kind: CallKind
    fingerprint: str
    result: CallFinished | None = None
    retried: bool = False  # it failed the turn, which a person then retried

    @property
    def is_void(self) -> bool:
        """Whether the operation is to be made afresh when the function reaches it again."""
        if self.result is None:
            return False
        outcome = self.result.outcome
        return (
            self.retried or outcome == "cancelled" or (outcome == "crashed" and self.kind == "step")
        )


@dataclass
class Journal:
    """The operations of one call or step, by slot."""

    entries: dict[str, Entry] = field(default_factory=dict)
    last_finished: str = ""


def slot_key(kind: CallKind, name: str, occurrence: int) -> str:
    return f"{kind}:{occurrence}:{name}"
