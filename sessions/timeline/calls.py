"""One call as the timeline shows it, put together from the events that name it."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any

from agentconsole.core.display.text import shortened
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.operations import Effect, Outcome
from sessions.log.events import CallFinished, CallKind
from sessions.timeline.looks import WAITING, Look
from sessions.timeline.requests import TimelineRequest

SHOWN_RESULT_CHARS = 2_000
_BRIEF_CHARS = 80
_SHOWN_ITEMS = 6
_SHOWN_MEMBERS = 20

_OUTCOMES: dict[Outcome, Look] = {
    "ok": Look("Done", "check", "ok"),
    "error": Look("Failed", "error", "danger"),
    "crashed": Look("Crashed", "error", "danger"),
    "timeout": Look("Timed out", "clock", "danger"),
    "invalid": Look("Invalid", "error", "danger"),
    "rejected": Look("Rejected", "x", "danger"),
    "denied": Look("Denied", "policy", "danger"),
    "expired": Look("Expired", "clock"),
    "cancelled": Look("Cancelled", "stop"),
    "simulated": Look("Simulated", "eye", "accent"),
}
_HANDED_OVER = Look("Handed over", "team", "accent")
_LABELS = {"step": "Step", "ask": "Question", "receive": "Callback", "agent": "Sub-agent"}


@dataclass
class TimelineCall:
    id: str
    name: str
    kind: CallKind = "tool"
    effect: Effect | None = None  # unknown until it starts
    args: JsonObject | None = None
    unreadable_args: str = ""
    summary: str = ""
    rule: str | None = None
    child_session: str | None = None
    started_at: datetime | None = None
    paused: bool = False
    finished: CallFinished | None = None
    finished_seq: int = 0
    requests: list[TimelineRequest] = field(default_factory=list)
    inner: list["TimelineCall"] = field(default_factory=list)

    @classmethod
    def proposed(cls, call_id: str, tool: str, arguments: str) -> "TimelineCall":
        args = _parsed(arguments or "{}")
        if isinstance(args, dict):
            return cls(call_id, tool, args=args)
        return cls(call_id, tool, unreadable_args=arguments)

    @property
    def look(self) -> Look:
        if self.is_waiting:
            return WAITING
        if self.finished and self.finished.outcome == "cancelled" and self.handed_over:
            return _HANDED_OVER
        if self.finished:
            return _OUTCOMES[self.finished.outcome]
        if self.awaits_callback:
            return Look("Waiting for a callback", "clock")
        if self.delegation and not self.delegation.finished:
            return self.delegation.look
        if self.paused:
            return Look("Paused", "pause")
        return Look("Running", "spinner", "accent") if self.started_at else Look("Queued", "clock")

    @property
    def mark(self) -> Look:
        """Return the look of the call's mark in the margin.

        A modified call that succeeded is shown as modified.
        """
        if self.look.tone == "ok" and self.request and self.request.is_modified:
            return self.request.look
        return self.look

    @property
    def is_waiting(self) -> bool:
        return any(r.is_open for r in self.requests) or any(c.is_waiting for c in self.inner)

    @property
    def handed_over(self) -> bool:
        """Return True if a person took the conversation from this call, which ends its turn."""
        return any(r.was_taken_over for r in self.requests) or any(
            each.handed_over for each in self.inner
        )

    @property
    def is_running(self) -> bool:
        return self.look.icon == "spinner"

    @property
    def is_settled(self) -> bool:
        return self.finished is not None and not self.is_waiting

    @property
    def awaits_callback(self) -> bool:
        return self.kind == "receive" and self.finished is None

    @property
    def is_plain_read(self) -> bool:
        """Return True for a successful read with no requests or inner calls."""
        succeeded = self.finished is not None and self.finished.outcome == "ok"
        is_read = self.effect == "read" or self.was_sent
        return succeeded and is_read and not self.requests and not self.inner

    @property
    def was_sent(self) -> bool:
        """Whether an outside agent made it unguarded. The console knows only its result."""
        return self.finished is not None and self.finished.was_sent

    @property
    def request(self) -> TimelineRequest | None:
        """Return the last request that is not an unknown outcome, for the call's first line."""
        asked = [each for each in self.requests if each.opened.kind != "unknown_outcome"]
        return asked[-1] if asked else None

    @property
    def other_requests(self) -> list[TimelineRequest]:
        return [each for each in self.requests if each is not self.request]

    @property
    def label(self) -> str:
        return _LABELS.get("agent" if self.delegation else self.kind, "")

    @property
    def modified_heading(self) -> str:
        return "Executed" if self.started_at else "Approved"

    @property
    def took(self) -> str:
        if self.was_sent:
            return ""
        if self.finished is None or self.finished.ms is None or self.delegation:
            never_ran = self.finished and not self.started_at and self.kind == "tool"
            return "not run" if never_ran else ""
        ms = self.finished.ms
        return f"{ms} ms" if ms < 1000 else f"{ms / 1000:.1f} s"

    @property
    def look_is_news(self) -> bool:
        """Return True if the call's state adds to what its request or its rule already says."""
        if self.request and self.request.look.tone not in ("ok", "accent"):
            return False
        return not (self.is_settled and self.finished and self.finished.outcome in ("ok", "denied"))

    @property
    def went_wrong(self) -> bool:
        failures = ("error", "crashed", "timeout", "invalid", "denied")
        told_inside = any(each.went_wrong and each.result in self.result for each in self.nested)
        return self.finished is not None and self.finished.outcome in failures and not told_inside

    @property
    def result(self) -> str:
        return self._whole_result[:SHOWN_RESULT_CHARS]

    @cached_property
    def result_data(self) -> JsonObject | list[Any] | None:
        """Return the result as JSON data, if it is any. A long one keeps only its first items."""
        data = _parsed(self._whole_result)
        if not isinstance(data, dict | list):
            return None
        return _first_items(data) if self.result_is_cut else data

    @property
    def gist(self) -> str:
        """Return a short description of the call.

        That is its summary, unless it only repeats the name, or else a result of one short line.
        """
        if self.delegation:
            return self.delegation.summary
        if self.summary and _plain(self.summary) != _plain(self.name):
            return self.summary
        is_brief = len(self.result) <= _BRIEF_CHARS and not self.result_data
        return self.result if is_brief and self.look.tone == "ok" and not self.requests else ""

    @property
    def delegation(self) -> "TimelineCall | None":
        """Return the inner sub-agent call, if that is all that this tool does.

        The timeline shows the two as one call.
        """
        only = self.inner[0] if len(self.inner) == 1 else None
        return only if only and only.kind == "agent" and not self.requests else None

    @property
    def nested(self) -> list["TimelineCall"]:
        return [] if self.delegation else self.inner

    @property
    def result_is_cut(self) -> bool:
        return len(self._whole_result) > SHOWN_RESULT_CHARS

    @property
    def _whole_result(self) -> str:
        """Return the result without the note about a modification, which the diff shows instead."""
        return self.finished.tool_result if self.finished else ""


def _plain(text: str) -> str:
    return text.replace("_", " ").lower()


def _first_items(value: Any, depth: int = 4) -> Any:
    if isinstance(value, str):
        return shortened(value, 200)
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        return "…"
    if isinstance(value, list):
        return [_first_items(each, depth - 1) for each in value[:_SHOWN_ITEMS]]
    return {k: _first_items(v, depth - 1) for k, v in islice(value.items(), _SHOWN_MEMBERS)}


def _parsed(text: str) -> Any:
    try:
        return jsontext.loads_exactly(text)
    except ValueError:
        return None
