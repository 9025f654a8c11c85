"""A log's public form, the same over HTTP and websockets, and its pushes.

A push goes to the session's group as `{"type": "session.frames", "frames": [[seq, text], ...]}`.
The `seq` of a live-only frame is None.
"""

from typing import Literal

from agentconsole.core.realtime import publish
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from sessions.log.events import AgentReplied, CallFinished, Event

_INTERNAL = {"provider_state", "calls", "captured", "facts", "keys", "content"}


def group(session_id: object) -> str:
    return f"session.{session_id}"


def public(event: Event) -> JsonObject:
    """Return an event's public form.

    Secret arguments are masked, and what only a provider needs is left out.
    """
    payload = event.payload.masked()
    data = payload.model_dump(exclude=_INTERNAL)
    if isinstance(payload, CallFinished):
        del data["value"]  # only `result` has been cleared of secrets
    if isinstance(payload, AgentReplied):
        data["calls"] = [
            {"id": c.id, "tool": c.tool, "arguments": c.arguments} for c in payload.calls
        ]
    return {"seq": event.seq, "type": payload.type, "at": event.at.isoformat(), "data": data}


def publish_on_commit(session_id: object, events: list[Event]) -> None:
    def message() -> JsonObject:
        frames = [[event.seq, jsontext.dumps(public(event))] for event in events]
        return {"type": "session.frames", "frames": frames}

    publish.publish_on_commit(group(session_id), message)


def publish_delta(
    session_id: object, kind: Literal["text", "reasoning"], text: str, *, after: int, offset: int
) -> None:
    """Stream part of a reply.

    `after` names the attempt: it is the `seq` of the last event before it. A reader drops the
    attempt's text, and any later frame of it, on an `agent.replied`, `model.failed` or
    `turn.finished` with a higher `seq`. `offset` counts the code points that came before.
    """
    frame = {"type": f"{kind}.delta", "data": {"text": text, "after": after, "offset": offset}}
    message = {"type": "session.frames", "frames": [[None, jsontext.dumps(frame)]]}
    publish.publish(group(session_id), message)
