"""The messages and the tools' results of a session, as far as they bear on one call."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from agentconsole.runtime import masking, plain_json
from agentconsole.runtime.embedded_json import parse
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import Unstorable
from agentconsole.sdk.replay import values
from sessions.log import events
from sessions.log.events import Event, FileRef


@dataclass
class PastCall:
    """A tool call or a step. It has no `outcome` while it runs, or while that is unknown."""

    id: str
    tool: str
    args: JsonObject
    seq: int  # of its latest event
    at: datetime
    is_write: bool = False
    has_started: bool = False
    outcome: str = ""
    was_sent: bool = False  # by an outside agent, some time after it made the call
    precedes: str | None = None
    read_text: Callable[[], str] = str

    @cached_property
    def text(self) -> str:
        return self.read_text()

    @cached_property
    def args_text(self) -> str:
        return " ".join(map(str, leaves(self.args)))

    @cached_property
    def data(self) -> list[Any]:
        return parse(self.text)

    @property
    def has_failed(self) -> bool:
        """Return True if the call failed, or returned an error as text, as many tools do."""
        says_so = self.outcome == "ok" and re.match(
            r'\W{0,4}(error|failed|not run)\b(?!"?: *(null|false))', self.text[:30], re.I
        )
        return bool(says_so) or self.outcome in ("error", "crashed", "timeout")

    @property
    def has_succeeded(self) -> bool:
        return self.outcome == "ok" and not self.has_failed


@dataclass
class Transcript:
    calls: dict[str, PastCall] = field(default_factory=dict)
    told: list[str] = field(default_factory=list)  # what people said: not the model's own words
    secret_values: list[Any] = field(default_factory=list)

    @classmethod
    def of(cls, log: Iterable[Event], read_file: Callable[[FileRef], str]) -> "Transcript":
        transcript = cls()
        for event in log:
            transcript._add(event, read_file)
        return transcript

    @property
    def newest_first(self) -> list[PastCall]:
        def order(call: PastCall) -> tuple[int, bool, int]:
            later = self.calls.get(call.precedes or "")
            return (later or call).seq, later is None, call.seq

        return sorted(self.calls.values(), key=order, reverse=True)

    def masked(self, value: Any) -> Any:
        """Mask every secret argument of the session, which any later result may repeat."""
        return masking.mask_in_value(
            value, {"": self.secret_values}, [""] if self.secret_values else []
        )

    def _add(self, event: Event, read_file: Callable[[FileRef], str]) -> None:
        match payload := event.payload:
            case events.MessageReceived():
                self.told.append(payload.text)
            case events.InterruptResolved():
                self.told += [payload.comment, *map(str, leaves([payload.value, payload.args]))]
            case events.AgentReplied():
                self.told += [payload.text] if payload.by else []
                for each in payload.calls:
                    args: Any = next(iter(parse(each.arguments)), {})
                    self._propose(event, each.id, each.tool, args, each.secret)
            case events.CallRequested(kind="tool" | "step" | "receive"):
                self._propose(event, payload.call_id, payload.name, payload.args, payload.secret)
            case events.CallStarted() if call := self.calls.get(payload.call_id):
                call.has_started, call.is_write = True, payload.effect != "read"
                call.args = call.args if payload.args is None else payload.args
                call.seq, call.at = event.seq, event.at
            case events.CallFinished(kind="tool" | "step" | "receive"):
                if payload.call_id not in self.calls:
                    self._propose(event, payload.call_id, payload.tool, {}, ())
                call = self.calls[payload.call_id]
                call.seq, call.at, call.outcome = event.seq, event.at, payload.outcome
                call.is_write = payload.effect != "read"
                call.was_sent, call.precedes = payload.was_sent, payload.precedes
                call.read_text = lambda: _result_text(payload, read_file)

    def _propose(
        self, event: Event, call_id: str, tool: str, args: Any, secret: Iterable[str]
    ) -> None:
        args = args if isinstance(args, dict) else {}
        self.secret_values += [args[name] for name in secret if name in args]
        self.calls[call_id] = PastCall(call_id, tool, args, event.seq, event.at)


def _result_text(finished: events.CallFinished, read_file: Callable[[FileRef], str]) -> str:
    """A result that went to user code is kept whole only as its value."""
    whole = read_file(finished.whole) if finished.whole else ""
    is_value = finished.whole is not None and finished.whole.media_type == "application/json"
    stored = json.loads(whole) if whole and is_value else finished.value
    if stored is not None and finished.outcome == "ok":
        with suppress(Unstorable):
            return plain_json.as_text(values.decode(stored))
    return whole if whole and not is_value else finished.tool_result


def leaves(value: Any) -> Iterator[Any]:
    """Yield the texts, numbers and flags in a JSON value."""
    parts = [value]
    while parts:
        part = parts.pop()
        if isinstance(part, dict | list):
            parts += reversed(part.values() if isinstance(part, dict) else part)
        elif part is not None:
            yield part
