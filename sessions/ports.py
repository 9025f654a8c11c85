"""What the layers above provide at start-up. `sessions` knows nothing of rules or inboxes.

The gate and the listeners run inside the transaction that holds the session's lock, so what
they write commits with the events or not at all. They must not run user code or wait.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.operations import Effect, Priority
from sessions.files import StoredEvidence
from sessions.log.events import Event

if TYPE_CHECKING:
    from sessions.log.append import Log


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A tool call with validated arguments. Secret ones are not masked here."""

    call_id: str
    tool: str
    effect: Effect
    args: JsonObject
    schema: JsonObject
    summary: str
    ref: str = ""  # set when `ctx.call` made it: pass it to `proposals.find_tool`
    tool_version: str = ""
    facts: JsonObject = field(default_factory=dict)
    facts_stale: bool = False  # they were sent from outside, before a person changed the arguments
    modifiable: bool = True
    locked: tuple[str, ...] = ()
    secret: tuple[str, ...] = ()
    preview: str = ""
    evidence: tuple[StoredEvidence, ...] = ()
    warnings: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)  # by id
    looked_up_at: datetime | None = None  # when the tool's hooks ran, if it has any
    model: str = ""  # the one that proposed it
    is_resuming: bool = False  # it has started before, and paused
    allowed_by: str | None = None  # the rule whose verdict on it is in the audit log already
    repeat_warning: str = ""  # why it may repeat a write. Only a person may then allow it
    seq: int = 0  # of the event that proposed it, if that is in the log already
    started_seq: int = 0  # of its latest start, if it has had one
    was_held: bool = False  # it could not start when it was first ready to


@dataclass(frozen=True, kw_only=True)
class Question:
    call_id: str
    code: str
    reason: str
    priority: Priority
    schema: JsonObject
    default: Any = None
    evidence: tuple[StoredEvidence, ...] = ()


@dataclass(frozen=True)
class Allowed:
    rule: str | None = None
    answer: Any = None  # to a question
    asked_by: tuple[str, ...] = ()  # the rules that asked, if people approved it


@dataclass(frozen=True)
class Denied:
    rule: str
    reason: str


@dataclass(frozen=True)
class Asked:
    """The gate has opened an interrupt, and appended `InterruptOpened` with the call's id."""

    interrupt_id: str


@dataclass(frozen=True)
class Held:
    """The work must wait. The runner asks again at `until`, or after `wake.release_holds`."""

    reason: str
    until: datetime
    needs_code: bool = False  # this worker lacks the agent or the tool


class Gate(Protocol):
    """What the runner asks before it runs anything.

    Every interrupt that it opens ends with one `InterruptResolved` in the session's log.
    """

    def hold(
        self, log: "Log", *, tool: str = "", model: str = "", call_id: str = ""
    ) -> Held | None:
        """Return a `Held` if the agent, the tool, the model or the call must wait, or else None.

        This is called before each model request, and before each entry into user code. With neither
        name, it is about the agent alone. It is also called after a model's last retry failed
        transiently (that `ModelFailed` is flushed first). A `Held` then makes the turn wait rather
        than fail. `call_id` is given only for a call that has been held before.
        """

    def review(
        self, log: "Log", proposal: Proposal, approved_in: str | None
    ) -> Allowed | Denied | Asked | Held:
        """Allow a call, deny it, open an interrupt for it, or hold it for a second opinion.

        This is called in the transaction that records the call's start, for reads too.
        `approved_in` is the interrupt (an approval or an unknown outcome) that approved these
        arguments. It counts unless the policy has become stricter since. A call comes again with
        the same id after each pause inside it, and after a crash if it can be repeated.
        """

    def ask(self, log: "Log", question: Question) -> Allowed | Denied | Asked: ...

    def ask_about_outcome(self, log: "Log", proposal: Proposal, cause: str) -> Asked:
        """Open an `unknown_outcome`. For a step, `tool` is its name and `args` is empty."""

    def release(self, log: "Log", call_id: str) -> None:
        """Give back what was reserved for a call that has ended, and surely changed nothing."""

    def refresh(self, log: "Log") -> None:
        """Update the session's open requests, after another of its calls has finished."""

    def guard_loop(self, log: "Log", reason: str) -> Asked: ...

    def hand_over(self, log: "Log", call_id: str, reason: str, priority: Priority) -> Asked:
        """Open a `hand_over`. The runner gives the conversation to whoever approves it."""

    def attend(self, log: "Log", *, reason: str, by: str) -> None:
        """Cancel the request, if any, with which a held conversation went back to the queue."""

    def close(
        self, log: "Log", *, reason: str, by: str | None = None, only: Collection[str] | None = None
    ) -> None:
        """Cancel the session's open interrupts. An unknown outcome closes only if in `only`."""


Listener = Callable[["Log", Sequence[Event]], None]

# Called with the events of each transaction, which may still fail. They cannot append.
listeners: list[Listener] = []

# Called at the first start of each write, once it has its `CallRecord`. They cannot append.
write_listeners: list[Callable[["Log", Proposal, Allowed], None]] = []

# Called about once a second in every process that runs turns, each in a thread of its own.
sweeps: list[Callable[[], object]] = []

_gate: Gate | None = None


def provide_gate(gate: Gate) -> None:
    global _gate
    _gate = gate


def gate() -> Gate:
    if _gate is None:
        raise RuntimeError("No gate was provided: add `interventions` to INSTALLED_APPS.")
    return _gate
