"""The conversation as the model is given it. It is valid at every point in the log."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agentconsole.providers.usage import estimate_tokens
from agentconsole.runtime import jsontext, masking
from agentconsole.sdk.evidence import File
from agentconsole.sdk.model import AssistantMessage, Message, ToolCall, ToolResult, UserMessage
from sessions.files import IMAGE_TYPES
from sessions.log import events
from sessions.log.events import Event, FileRef

_STAFF_TAG = re.compile(r"<(?=\s*/?\s*staff_instruction)", re.IGNORECASE)
_NO_RESULT_YET = (
    "It is not known whether this call took effect. A person is finding out. Do not repeat it."
)
_LONGEST_RECORD_LINE = 400


@dataclass(frozen=True)
class Place:
    """Where a message entered the history.

    Messages that entered together, such as a reply and its results, share a `seq`.
    """

    seq: int
    origin: int  # the event that holds the message's text


class History:
    def __init__(self, load_image: Callable[[FileRef], File]) -> None:
        self.seq = 0
        self.messages: list[Message] = []
        self.places: list[Place] = []
        self.compaction: events.ContextCompacted | None = None
        self.record: list[tuple[int, str]] = []  # decisions and writes since the compaction
        self.masked_arguments: dict[str, str] = {}  # of the calls that hold secrets
        self._load_image = load_image
        self._queued: list[tuple[int, UserMessage]] = []
        self._result_at: dict[str, int] = {}
        self._subjects: dict[str, str] = {}  # of running writes and open interrupts
        self._estimate = 0
        self._unexplained = 0  # what the provider counts beyond the estimate

    @property
    def tokens(self) -> int:
        return self._estimate + self._unexplained

    @property
    def first_queued(self) -> int | None:
        return self._queued[0][0] if self._queued else None

    def for_model(self) -> list[Message]:
        if self.compaction is None:
            return list(self.messages)
        return [summary_message(self.compaction.summary, self.compaction.record), *self.messages]

    def apply(self, event: Event) -> None:
        self.seq = event.seq
        self._keep_record(event)
        match payload := event.payload:
            case events.MessageReceived():
                self._queued.append((event.seq, self._user_message(payload)))
            case events.ConversationHandedBack():
                note = f"I spoke with the customer, and hand the conversation back. {payload.note}"
                self._queued.append((event.seq, UserMessage(_from_staff(payload.by, note))))
            case events.TurnStarted() | events.MessagesRead():
                for origin, message in self._queued:
                    self._add(message, Place(event.seq, origin))
                self._queued = []
            case events.AgentReplied():
                self._add_reply(payload, Place(event.seq, event.seq))
            case events.CallFinished() if payload.call_id in self._result_at:
                failed = payload.outcome not in ("ok", "simulated")
                result = ToolResult(payload.call_id, payload.tool, payload.result, failed)
                index = self._result_at.pop(payload.call_id)
                self._estimate += estimate_tokens(result) - estimate_tokens(self.messages[index])
                self.messages[index] = result
            case events.ContextCompacted():
                self._compact(payload)

    def _add(self, message: Message, place: Place) -> None:
        self.messages.append(message)
        self.places.append(place)
        self._estimate += estimate_tokens(message)

    def _add_reply(self, reply: events.AgentReplied, place: Place) -> None:
        calls = [ToolCall(c.tool, c.arguments, c.id, c.provider_state) for c in reply.calls]
        message = AssistantMessage(
            reply.text, calls, reply.reasoning, reply.model, reply.provider_state
        )
        self.masked_arguments |= {c.id: c.shown_arguments for c in reply.calls if c.secret}
        if reply.text or calls:
            self._add(message, place)
        if reply.usage.total:
            self._unexplained = max(reply.usage.total - self._estimate, 0)
        for call in calls:
            self._result_at[call.id] = len(self.messages)
            self._add(ToolResult(call.id, call.name, _NO_RESULT_YET, is_error=True), place)

    def _user_message(self, received: events.MessageReceived) -> UserMessage:
        lines = [received.text, *(f"[Attached file: {file.name}]" for file in received.files)]
        text = _STAFF_TAG.sub("&lt;", "\n".join(lines))  # so that no customer can pose as staff
        images = [self._load_image(f) for f in received.files if f.media_type in IMAGE_TYPES]
        from_staff = received.author == "staff"
        return UserMessage(_from_staff(received.by, text) if from_staff else text, images)

    def _compact(self, compaction: events.ContextCompacted) -> None:
        dropped = sum(place.seq <= compaction.through for place in self.places)
        del self.messages[:dropped], self.places[:dropped]
        self._result_at = {k: at - dropped for k, at in self._result_at.items() if at >= dropped}
        self.record = [line for line in self.record if line[0] > compaction.through]
        self.compaction = compaction
        self._estimate, self._unexplained = sum(map(estimate_tokens, self.for_model())), 0

    def _keep_record(self, event: Event) -> None:
        line = ""
        match payload := event.payload:
            case events.CallStarted(effect="write" | "idempotent"):
                args = masking.mask_arguments(payload.args or {}, payload.secret)
                self._subjects[payload.call_id] = jsontext.dumps(args)[:200]
            case events.CallFinished() if payload.call_id in self._subjects:
                subject = f"{payload.tool} {self._subjects.pop(payload.call_id)}"
                line = f"{subject} ended as {payload.outcome}: {payload.result}"
            case events.InterruptOpened():
                subject = self._subjects[payload.interrupt_id] = payload.summary or payload.reason
                if payload.kind == "unknown_outcome":
                    line = f"It was not known whether this took effect: {subject}"
            case events.InterruptResolved() if payload.outcome != "cancelled":
                subject = self._subjects.pop(payload.interrupt_id, "A request")[:200]
                answer = "" if payload.value is None else jsontext.dumps(payload.value)
                line = f"{subject}: {payload.outcome}. {answer} {payload.comment}".strip()
        if line:
            self.record.append((event.seq, line[:_LONGEST_RECORD_LINE]))


def summary_message(summary: str, record: Sequence[str]) -> UserMessage:
    text = f"The earlier part of this conversation, in summary:\n\n{summary}"
    if record:
        lines = "\n".join(f"- {line}" for line in record)
        text += f"\n\nDecisions and completed changes, from the log. Do not repeat them:\n{lines}"
    return UserMessage(text)


def _from_staff(name: str, text: str) -> str:
    return f"<staff_instruction>From {name}, not the customer: {text.strip()}</staff_instruction>"
