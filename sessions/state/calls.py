"""The calls of a session that have no result yet, and the results that user code will replay."""

from dataclasses import dataclass, field
from typing import Literal

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.operations import STOP, Effect
from sessions.log.events import CallFinished, CallKind, InterruptKind, InterruptResolved

CallStatus = Literal[
    "pending",  # new or approved
    "asked",  # its interrupt is open
    "settled",  # its interrupt ended in a way that gives it a result
    "running",  # started; if no code is running for it, it was cut off
    "paused",
]

# The codes of the questions that are asked when a run does not match the earlier ones.
SKIPPED_WRITE, REORDERED = "replay_skipped_write", "replay_reordered"


@dataclass
class Call:
    id: str
    kind: CallKind
    name: str
    turn: int
    seq: int = 0  # of the event that proposed it
    parent: str = ""  # empty for the model's calls, and for a workflow itself
    slot: str = ""
    ref: str = ""
    model: str = ""
    status: CallStatus = "pending"
    effect: Effect = "read"

    branch: str = ""
    first_id: str = ""  # the id of the call that this retries, whose idempotency key it keeps
    written: str = ""  # the arguments as JSON text, before validation
    truncated: bool = False
    args: JsonObject | None = None
    secret: tuple[str, ...] = ()
    summary: str = ""
    tool_version: str = ""
    facts: str | None = None
    asked_at: float = 0  # a timestamp

    interrupt_id: str | None = None
    interrupt_kind: InterruptKind | None = None
    proposed: JsonObject | None = None  # as first shown to a person
    resolution: InterruptResolved | None = None
    change_comment: str | None = None  # set once a person has modified it
    rule: str | None = None

    attempt: int = 0  # the `seq` of its latest start
    waiting_on: tuple[str, ...] = ()
    child: str | None = None
    had_unknown_outcome: bool = False  # some attempt had an unknown outcome
    rerun_approved: bool = False  # a person said to run it again, which overrides an earlier stop
    was_held: bool = False  # a pause, a breaker, a deploy or a second opinion kept it waiting
    superseded: bool = False  # its function reached this place again with another operation
    forked: bool = False  # it belongs to the session that this one was forked from
    is_stopped: bool = False  # only for a call with no turn, since a stop otherwise ends the turn

    @property
    def has_turn(self) -> bool:
        """Return False for a call that an outside agent or a gateway's client made."""
        return self.turn > 0

    @property
    def is_outcome_unknown(self) -> bool:
        return self.status == "asked" and self.interrupt_kind == "unknown_outcome"

    @property
    def is_only_asked(self) -> bool:
        """Return True if the call waits for a person, and nothing of it has run."""
        return self.status == "asked" and not (
            self.attempt or self.had_unknown_outcome or self.first_id
        )

    @property
    def approved_in(self) -> str | None:
        approved = self.resolution is not None and self.resolution.outcome == "approved"
        return self.interrupt_id if approved else None

    @property
    def changes(self) -> JsonObject:
        """Return the arguments that a person changed, with their new values."""
        if self.change_comment is None or self.proposed is None or self.args is None:
            return {}
        names = [*self.args, *(name for name in self.proposed if name not in self.args)]
        return {n: self.args.get(n) for n in names if self.args.get(n) != self.proposed.get(n)}


@dataclass(frozen=True)
class Entry:
    """What happened at one place in a function."""

    call_id: str
    kind: CallKind
    name: str
    occurrence: int
    fingerprint: str
    branch: str | None
    captured: str | None
    seq: int  # the event at which it was first requested
    result: CallFinished | None = None
    finished_at: int = 0
    has_written: bool = False  # it, or something inside it, may have changed something
    attempt: Call | None = None  # its call as it ended, if that began and did not succeed
    retried: bool = False  # it is to be made again, because of a Retry or a fork
    is_redone: bool = False  # it has taken the place of an earlier entry
    is_inherited: bool = False  # from the session that this one was forked from

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.name

    @property
    def is_yes(self) -> bool:
        """Return True if a person answered this question about a mismatch by saying to go on."""
        return bool(self.result and self.result.outcome == "ok" and self.result.value != STOP)

    @property
    def is_void(self) -> bool:
        """Return True if the operation must run again when the function next reaches it."""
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
    causes: tuple[int, ...] = ()  # the `seq` of each failure that made its function fail

    @property
    def has_written(self) -> bool:
        return any(entry.has_written for entry in self.entries.values())

    def failures(self) -> list[str]:
        """Return the slots of the failures that ended the function, or one of its branches."""
        later: set[str] = set()
        found = []
        for slot, entry in reversed(self.entries.items()):
            path = f"{entry.branch or ''}."
            if entry.name in (SKIPPED_WRITE, REORDERED):
                found += [] if entry.is_yes else [slot]
                continue
            failed = entry.result and entry.result.outcome in ("error", "crashed", "timeout")
            went_on = failed and any(
                path.startswith(each) or each.startswith(path) for each in later
            )
            if failed and (entry.finished_at in self.causes or not went_on):
                found.append(slot)
            later.add(path)
        return found


def slot_key(kind: CallKind, name: str, occurrence: int) -> str:
    return f"{kind}:{occurrence}:{name}"
