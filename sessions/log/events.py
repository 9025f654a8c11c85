"""The typed entries of a session's log.

Stored data must keep opening: add fields with defaults, and never rename or remove one.
A change that needs more raises the type's `version` and overrides `upgraded`.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.operations import Effect, Outcome, Priority

CallKind = Literal["tool", "step", "ask", "hand_over", "receive", "agent", "workflow"]
InterruptKind = Literal["approval", "unknown_outcome", "question", "loop_guard", "hand_over"]
InterruptOutcome = Literal["approved", "rejected", "answered", "expired", "cancelled"]
StopReason = Literal["cancelled", "preempted"]
TurnEnd = Literal["completed", "cancelled", "preempted", "max_steps", "token_budget", "failed"]

TYPES: dict[str, type["Payload"]] = {}


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Payload(Value):
    """The data of one type of event. Higher layers may add types, which the runner ignores."""

    type: ClassVar[str]
    version: ClassVar[int] = 1
    wakes: ClassVar[bool] = False  # whether the runner must look at the session

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        TYPES[cls.type] = cls

    @classmethod
    def upgraded(cls, data: JsonObject, version: int) -> JsonObject:
        return data

    def masked(self) -> Self:
        """Return a copy with no secret argument in it."""
        args, secret = getattr(self, "args", None), getattr(self, "secret", ())
        if not (args and secret):
            return self
        # A digest of a short secret gives the secret away.
        hidden = {"fingerprint": "", "facts": None}
        changes = {name: each for name, each in hidden.items() if hasattr(self, name)}
        return self.model_copy(update=changes | {"args": masking.mask_arguments(args, secret)})

    def describe(self) -> str | None:
        """Return a sentence for the timeline, which shows it for types that it does not know."""
        return None


@dataclass(frozen=True)
class Event:
    seq: int
    at: datetime
    payload: Payload


def parse(kind: str, version: int, data: JsonObject) -> Payload:
    payload = TYPES.get(kind)
    if payload is None or version > payload.version:
        raise LookupError(f"A newer agentconsole wrote a {kind} event. Upgrade this process.")
    return payload.model_validate(payload.upgraded(data, version))


def call_id_at(seq: int, index: int = 0) -> str:
    """Name a call of this event. Every provider accepts nine letters and digits."""
    return f"c{seq:06d}{index:02d}"


class FileRef(Value):
    """Names a `StoredFile` of the same session."""

    key: str
    name: str
    media_type: str
    size: int


class TokenUsage(Value):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: str | None = None

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens


class ProposedCall(Value):
    id: str  # our own id, since models repeat or omit theirs
    tool: str
    arguments: str  # as the model wrote them
    secret: tuple[str, ...] = ()
    provider_state: JsonObject | None = None

    @property
    def shown_arguments(self) -> str:
        if not self.secret:
            return self.arguments
        try:
            args = jsontext.loads_exactly(self.arguments)
            return jsontext.dumps(masking.mask_arguments(args, self.secret))
        except (ValueError, AttributeError):  # not an object, so the secret may be anywhere
            return masking.MASK


# The conversation


class MessageReceived(Payload):
    type = "message.received"
    wakes = True
    text: str
    author: Literal["customer", "staff", "agent"] = "customer"
    by: str = ""  # the account or the agent that sent it
    files: tuple[FileRef, ...] = ()


class MessagesRead(Payload):
    """The queued messages enter the model's history here, as they do at a turn's start."""

    type = "messages.read"


class TurnStarted(Payload):
    type = "turn.started"
    workflow: bool = False


class TurnRetried(Payload):
    type = "turn.retried"
    wakes = True
    by: str


class StopRequested(Payload):
    type = "stop.requested"
    wakes = True
    reason: StopReason = "cancelled"
    by: str = ""


class TurnAborted(Payload):
    """The runner ends the turn itself. `TurnFinished` follows, once its calls are closed."""

    type = "turn.aborted"
    reason: TurnEnd
    detail: str


class TurnFinished(Payload):
    type = "turn.finished"
    reason: TurnEnd
    text: str = ""  # the final answer, if there is one
    detail: str = ""  # for staff: why it failed or stopped
    by: str = ""  # the person who answered in the agent's place


class AgentReplied(Payload):
    type = "agent.replied"
    text: str = ""
    calls: tuple[ProposedCall, ...] = ()
    reasoning: str = ""
    model: str = ""
    usage: TokenUsage = TokenUsage()
    partial: bool = False  # cut short by a stop
    truncated: bool = False  # cut short by the token limit
    by: str = ""  # the person who wrote it in the agent's place
    provider_state: JsonObject | None = None

    def masked(self) -> Self:
        calls = [each.model_copy(update={"arguments": each.shown_arguments}) for each in self.calls]
        return self.model_copy(update={"calls": tuple(calls)})


class ModelFailed(Payload):
    """One attempt failed, and the text that it streamed is void."""

    type = "model.failed"
    model: str
    error: str
    retry_in: float | None = None
    transient: bool = True


class ModelUsed(Payload):
    """Records the tokens that `ctx.generate` or a second opinion spent."""

    type = "model.used"
    model: str
    usage: TokenUsage
    for_second_opinion: bool = False


class ContextCompacted(Payload):
    type = "context.compacted"
    summary: str
    record: tuple[str, ...] = ()  # decisions and completed writes, which no summary may lose
    through: int  # what entered the history up to this `seq` is replaced
    load_from: int  # the first event that the history still needs
    overflowed: bool = False  # the provider refused the history as too long
    tokens_before: int = 0
    tokens_after: int = 0
    usage: TokenUsage = TokenUsage()


class ConversationTakenOver(Payload):
    type = "conversation.taken_over"
    wakes = True
    by: str
    assigned_by: str = ""  # the supervisor who gave it to them


class ConversationHandedBack(Payload):
    type = "conversation.handed_back"
    wakes = True
    by: str
    note: str = ""


class SessionHeld(Payload):
    """The turn waits for a paused agent or tool, or for an open circuit breaker."""

    type = "session.held"
    reason: str
    needs_code: bool = False  # it waits for a worker that has its agent or tool


class SessionForked(Payload):
    """The events before this one are copies of the original's."""

    type = "session.forked"
    wakes = True
    original: str
    at: int
    by: str
    rehearsal: bool = False


class WritesFlagged(Payload):
    """Names writes that were started in a related session. No rule may allow them here."""

    type = "writes.flagged"
    keys: tuple[str, ...]


# Calls: the model's, and the asks, steps and calls inside user code


class CallRequested(Payload):
    """User code reached an operation. The model's calls are recorded in its reply instead."""

    type = "call.requested"
    call_id: str
    parent_id: str
    kind: CallKind
    name: str
    occurrence: int = 1  # with the kind and the name, this is its place in the journal
    fingerprint: str = ""
    branch: str | None = None  # this and `captured` are None in the events of 0.1.0
    captured: str | None = None
    effect: Effect = "read"
    ref: str = ""  # how to find the tool
    args: JsonObject | None = None
    secret: tuple[str, ...] = ()


class CallStarted(Payload):
    """A call has started. This is committed before its code runs."""

    type = "call.started"
    call_id: str
    effect: Effect = "read"
    args: JsonObject | None = None  # what runs; omitted for a plain read, whose reply has them
    secret: tuple[str, ...] = ()
    summary: str = ""
    tool_version: str = ""
    rule: str | None = None  # the rule that allowed it with nobody asked
    child: str | None = None  # a sub-agent's session
    facts: str | None = None  # as JSON, of a tool that can pause: it is judged again on resuming


class CallPaused(Payload):
    """The call's code exited at a pause. That is what allows a write to be entered again."""

    type = "call.paused"
    call_id: str
    on: tuple[str, ...]


class CallFinished(Payload):
    """A call's one result."""

    type = "call.finished"
    version = 2
    wakes = True
    call_id: str
    tool: str
    kind: CallKind = "tool"
    effect: Effect = "read"  # "read" too if it never started
    outcome: Outcome = "ok"
    result: str = ""  # what the model reads
    note: str = ""  # the start of `result`, if that tells the model of a modification
    value: Any = None  # what user code gets, in the form of `sdk.values`
    whole: FileRef | None = None  # a result or value too large to store here
    content: FileRef | None = None  # for a gateway's client: the result with its images and data
    ms: int | None = None  # None if its code did not run to the end here
    comment: str = ""
    rule: str | None = None  # the rule that denied it
    interrupt_id: str | None = None  # the last request about it
    summary: str = ""  # the headline of a write that started
    causes: tuple[int, ...] = ()  # the `seq` of each failure inside it that made it fail
    was_sent: bool = False  # an outside agent made the call unguarded, and sent its result later
    precedes: str | None = None  # a call that was made after this one, but is earlier in the log

    @property
    def tool_result(self) -> str:
        """Return the result without the note about a modification."""
        return self.result.removeprefix(self.note)

    @classmethod
    def upgraded(cls, data: JsonObject, version: int) -> JsonObject:
        note, mark, _ = data.get("result", "").partition("\nResult:\n")
        is_modified = version == 1 and mark and note.startswith("A reviewer changed the arguments")
        return data | {"note": note + mark} if is_modified else data


class CallReportedLate(Payload):
    """An attempt ended after its call had been settled, or started again."""

    type = "call.reported_late"
    call_id: str
    tool: str
    kind: CallKind = "tool"
    effect: Effect = "write"
    outcome: Outcome
    result: str


class CallbackReceived(Payload):
    type = "callback.received"
    wakes = True
    name: str
    value: Any = None
    by: str = ""


# Waiting for a person


class InterruptOpened(Payload):
    type = "interrupt.opened"
    interrupt_id: str
    kind: InterruptKind
    code: str
    reason: str
    priority: Priority = "normal"
    summary: str = ""
    call_id: str | None = None
    tool: str | None = None
    args: JsonObject | None = None
    secret: tuple[str, ...] = ()
    tool_version: str = ""
    rule: str | None = None


class InterruptResolved(Payload):
    type = "interrupt.resolved"
    wakes = True
    interrupt_id: str
    outcome: InterruptOutcome
    by: str | None = None  # None for a deadline or a late result
    approvers: tuple[str, ...] = ()
    comment: str = ""
    args: JsonObject | None = None  # set only when a person changed them
    secret: tuple[str, ...] = ()
    value: Any = None
    rule: str | None = None  # the rule whose deadline allowed it
    given_back: bool = False  # it was cancelled so that the agent reads the customer's message
