"""The two ways to show a turn."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

from agentconsole.core.display.text import shortened, spelled
from agentconsole.core.http.links import absolute
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions.models import Interrupt
from sessions.log import events, frames
from sessions.log.events import Event
from sessions.models import Session

_JOINERS = "\u200c\u200d\ufe0e\ufe0f"  # emoji and several scripts are spelt with these
_MAX_PREVIEW_CHARS = 200


@dataclass(frozen=True)
class Ending:
    status: int
    session: Session
    requests: Sequence[Interrupt]
    text: str


class Display(Protocol):
    def delta(self, frame: JsonObject) -> None: ...

    def event(self, event: Event, session: Session) -> None: ...

    def note(self, text: str) -> None: ...

    def end(self, ending: Ending) -> None: ...

    def close(self) -> None:
        """Leave the terminal ready for a prompt."""


class JsonLines:
    """Prints the websocket's frames, each with its session's id, and then a summary line."""

    def __init__(self, session: Session) -> None:
        self._id = session.id

    def delta(self, frame: JsonObject) -> None:
        _print_line(frame, self._id)

    def event(self, event: Event, session: Session) -> None:
        frame = frames.public(event)
        if isinstance(event.payload, events.InterruptOpened):
            frame["url"] = absolute("request", event.payload.interrupt_id)
        _print_line(frame, session.id)

    def note(self, text: str) -> None:
        click.echo(text, err=True)

    def end(self, ending: Ending) -> None:
        data = {
            "exit_status": ending.status,
            "text": ending.text,
            "url": absolute("session", self._id),
            "requests": [
                {"id": str(each.id), "summary": each.summary, "url": absolute("request", each.id)}
                for each in ending.requests
            ],
        }
        _print_line({"type": "run.ended", "data": data}, self._id)

    def close(self) -> None:
        pass


class Terminal:
    """Prints what the agent says to standard output, and all else to standard error.

    Streamed text is shown as a draft that is then erased, so nothing of a failed attempt stays.
    """

    def __init__(self, session: Session) -> None:
        self._id = session.id
        self._console = Console(stderr=True, soft_wrap=True)
        self._draft = Text()
        self._last_said = ""
        self._live: Live | None = None

    def delta(self, frame: JsonObject) -> None:
        if not self._console.is_interactive:
            return
        style = "dim" if frame["type"] == "reasoning.delta" else ""
        self._draft.append(spelled(frame["data"]["text"], _JOINERS), style)
        if self._live is None:
            self._live = Live(console=self._console, transient=True, get_renderable=self._tail)
            self._live.start()

    def event(self, event: Event, session: Session) -> None:
        self.close()
        data, is_ours = frames.public(event)["data"], session.id == self._id
        if is_ours and (said := _said(event.payload, self._last_said)):
            self._last_said = said
            click.echo(spelled(said.replace("\r\n", "\n"), _JOINERS).encode())
        speaker = "" if is_ours else f"{'  ' * session.depth}{session.agent}: "
        for line, style in _remarks(event.payload, data):
            self._console.print(Text(spelled(speaker + line), style))

    def note(self, text: str) -> None:
        self.close()
        self._console.print(Text(spelled(text)))

    def end(self, ending: Ending) -> None:
        for request in ending.requests:
            self.note(f"Waiting for a person: {absolute('request', request.id)}")
        session = ending.session
        cost = "" if session.cost is None else f", cost {session.cost.normalize():f}"
        tokens = f"{session.input_tokens + session.output_tokens:,} tokens{cost}"
        summary = f"{session.status.capitalize()}, {tokens}: {absolute('session', self._id)}"
        self._console.print(Text(summary, "dim"))

    def close(self) -> None:
        if self._live:
            self._live.stop()
        self._live, self._draft = None, Text()

    def _tail(self) -> Text:
        """Return the end of the draft, since one taller than the screen could not be erased."""
        width, height = self._console.size
        lines = self._draft[-width * height :].wrap(self._console, width)
        return Text("\n").join(lines[-max(height - 2, 1) :])


def _print_line(frame: JsonObject, session_id: object) -> None:
    # In ASCII, since JSON lets U+2028 and the controls of a terminal through as they are.
    click.echo(json.dumps(json.loads(jsontext.dumps({"session": str(session_id), **frame}))))


def _said(payload: events.Payload, last_said: str) -> str:
    """Return the agent's text in an event. A workflow's answer is only in the turn's end."""
    match payload:
        case events.AgentReplied(text=text):
            return text
        case events.TurnFinished(text=text) if text != last_said:
            return text
    return ""


def _remarks(payload: events.Payload, public: JsonObject) -> list[tuple[str, str]]:
    match payload:
        case events.AgentReplied():
            calls = public["calls"]
            return [
                (f"→ {_preview(each['tool'] + ' ' + each['arguments'])}", "dim") for each in calls
            ]
        case events.CallFinished(kind="tool" | "step", tool=tool, outcome="ok", result=result):
            return [(f"✓ {tool} {_preview(result)}", "dim")]
        case events.CallFinished(kind="tool" | "step", tool=tool, outcome=outcome, result=result):
            return [(f"✗ {tool} ({outcome}) {_preview(result)}", "red")]
        case events.InterruptOpened(summary=summary, reason=reason, interrupt_id=request_id):
            link = absolute("request", request_id)
            return [(f"? {_preview(summary or reason)}", "yellow"), (f"  {link}", "dim")]
        case events.InterruptResolved(outcome=outcome, by=by):
            return [(f"{outcome.capitalize()}{f' by {by}' if by else ''}.", "yellow")]
        case events.ModelFailed(model=model, error=error, retry_in=float()):
            return [(f"{model} failed, so the step is tried again: {error}", "yellow")]
        case events.SessionHeld(reason=reason):
            return [(f"Held: {reason}", "yellow")]
        case events.ContextCompacted():
            return [("The history was compacted.", "dim")]
        case events.TurnFinished(reason=reason, detail=detail) if reason != "completed":
            return [(f"The turn ended ({reason.replace('_', ' ')}). {detail}".strip(), "red")]
    return []


def _preview(text: str) -> str:
    return shortened(" ".join(text.split()), _MAX_PREVIEW_CHARS)
