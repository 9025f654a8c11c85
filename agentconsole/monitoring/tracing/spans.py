"""Describes a finished turn as spans, under OpenTelemetry's conventions for generative AI.

The spans are read from the log afterwards. So a turn is one trace, even if it waited for days and
several workers ran it, and tracing adds nothing to a step.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from agentconsole.runtime import jsontext
from sessions.log import events
from sessions.log.events import Event
from sessions.log.reading import read_events
from sessions.models import Session

Attributes = dict[str, str | int | bool]

_FAILED = ("error", "crashed", "timeout", "invalid")


@dataclass
class Span:
    name: str
    start: datetime
    end: datetime | None = None  # none if it outlasts its turn
    attributes: Attributes = field(default_factory=dict)
    content: Attributes = field(default_factory=dict)  # may hold a customer's text
    error: str = ""
    is_remote: bool = False
    children: list["Span"] = field(default_factory=list)


def of_turn(session: Session, through: int) -> Span:
    """Return the spans of the turn that ends with the event `through`, sub-agents included."""
    starts = [events.TurnStarted.type, events.TurnRetried.type, events.SessionForked.type]
    earlier = session.events.filter(seq__lt=through, type__in=starts).order_by("-seq")
    first = earlier.values_list("seq", flat=True).first() or through
    return _Turn(session, read_events(session.id, after=first - 1, through=through)).root


class _Turn:
    def __init__(self, session: Session, log: Sequence[Event]) -> None:
        self._session = session
        self._conversation: Attributes = {"gen_ai.conversation.id": str(session.id)}
        agent: Attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": session.agent,
        }
        self.root = Span(f"invoke_agent {session.agent}", log[0].at, log[-1].at)
        self.root.attributes = agent | self._conversation
        self._open: dict[str, Span] = {}  # by the id of a call or a request
        self._asked_at = log[0].at  # when the model could first be asked again
        for event in log:
            self._add(Event(event.seq, event.at, event.payload.masked()))

    def _add(self, event: Event) -> None:
        match payload := event.payload:
            case events.AgentReplied(by=""):
                chat = self._chat(event, payload.model, payload.usage)
                said = {"role": "assistant", "parts": [{"type": "text", "content": payload.text}]}
                chat.content["gen_ai.output.messages"] = jsontext.dumps([said])
                for call in payload.calls:
                    self._call(event, call.id, call.tool, call.arguments, self.root)
            case events.ContextCompacted():
                self._chat(event, "", payload.usage).attributes["agentconsole.compaction"] = True
            case events.ModelFailed():
                self._chat(event, payload.model, None).error = "model_failed"
                self._asked_at += timedelta(seconds=payload.retry_in or 0)
            case events.CallRequested():
                parent = self._open.get(payload.parent_id, self.root)
                self._call(
                    event, payload.call_id, payload.name, jsontext.dumps(payload.args), parent
                )
            case events.CallStarted(child=str()) if span := self._open.get(payload.call_id):
                span.children += _sub_agent(payload.child or "")
            case events.CallFinished() if span := self._open.get(payload.call_id):
                span.end = self._asked_at = event.at
                span.error = payload.outcome if payload.outcome in _FAILED else ""
                span.attributes["agentconsole.outcome"] = payload.outcome
                span.content["gen_ai.tool.call.result"] = payload.tool_result
            case events.InterruptOpened():
                self._wait(event, payload)
            case events.InterruptResolved() if span := self._open.get(payload.interrupt_id):
                span.end = self._asked_at = event.at
                span.attributes["agentconsole.request.outcome"] = payload.outcome
                span.attributes["agentconsole.request.modified"] = payload.args is not None
            case events.TurnFinished():
                self.root.attributes["agentconsole.outcome"] = payload.reason
                self.root.error = "failed" if payload.reason == "failed" else ""
            case events.MessagesRead():
                self._asked_at = event.at

    def _chat(self, event: Event, model: str, usage: events.TokenUsage | None) -> Span:
        provider, _, name = model.partition(":") if ":" in model else ("", "", model)
        attributes: Attributes = {"gen_ai.operation.name": "chat", **self._conversation}
        named = {"gen_ai.provider.name": provider.partition("-")[0], "gen_ai.request.model": name}
        attributes |= {key: value for key, value in named.items() if value}
        if usage:
            attributes["gen_ai.usage.input_tokens"] = usage.input_tokens
            attributes["gen_ai.usage.output_tokens"] = usage.output_tokens
        start = min(self._asked_at, event.at)
        span = Span(f"chat {name}".strip(), start, event.at, attributes, is_remote=True)
        self.root.children.append(span)
        self._asked_at = event.at
        return span

    def _call(self, event: Event, call_id: str, tool: str, arguments: str, parent: Span) -> None:
        span = self._open[call_id] = Span(f"execute_tool {tool[:64]}", event.at)
        span.attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool[:64],
            "gen_ai.tool.call.id": call_id,
        }
        # A step's name is made by user code, and may hold a customer's data.
        if isinstance(event.payload, events.CallRequested) and event.payload.kind != "tool":
            span.name, span.attributes = event.payload.kind, {"gen_ai.tool.call.id": call_id}
            span.content["agentconsole.name"] = tool
        else:
            span.content["gen_ai.tool.call.arguments"] = arguments
        parent.children.append(span)

    def _wait(self, event: Event, opened: events.InterruptOpened) -> None:
        span = self._open[opened.interrupt_id] = Span("wait_for_person", event.at)
        span.attributes = {
            "agentconsole.request.id": opened.interrupt_id,
            "agentconsole.request.kind": opened.kind,
            **({"agentconsole.request.rule": opened.rule} if opened.rule else {}),
        }
        self._open.get(opened.call_id or "", self.root).children.append(span)


def _sub_agent(session_id: str) -> list[Span]:
    child = Session.objects.defer("checkpoint").filter(id=session_id).first()
    return [of_turn(child, child.last_seq)] if child else []
