"""Reads a session's conversation for `ctx.messages`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from django.db import connections

from agentconsole.runtime import loops
from agentconsole.sdk.context import SessionMessage
from sessions.log.events import AgentReplied, CallFinished, MessageReceived, TurnFinished

if TYPE_CHECKING:
    from sessions.models import EventRow, Session

_TYPES = [each.type for each in (MessageReceived, AgentReplied, CallFinished, TurnFinished)]


def load(session: "Session", through: int | None = None) -> list[SessionMessage]:
    """Read up to an event, or to the end. The caller may be on an event loop, so use a thread."""

    def read() -> list[SessionMessage]:
        try:
            return list(_messages(_rows(session, through)))
        finally:
            connections.close_all()

    return loops.in_thread(read).result()


def _rows(session: "Session", through: int | None) -> list["EventRow"]:
    own = session.events.filter(type__in=_TYPES).order_by("seq")
    if through is not None:
        own = own.filter(seq__lte=through)
    if session.root_id is None:
        return list(own)
    root = own.model.objects.filter(session_id=session.root_id, type__in=_TYPES).order_by("seq")
    if through is not None:
        root = root.filter(at__lte=session.created_at)
    return sorted([*root, *own], key=lambda row: row.at)


def _messages(rows: Iterable["EventRow"]) -> Iterator[SessionMessage]:
    last_reply = ""
    for row in rows:
        match payload := row.event.payload:
            case MessageReceived():
                last_reply, name = "", payload.by if payload.author == "staff" else ""
                yield SessionMessage(payload.author, payload.text, name)
            case AgentReplied() if payload.text:
                last_reply = payload.text
                yield SessionMessage("staff" if payload.by else "agent", payload.text, payload.by)
            case TurnFinished() if payload.text not in ("", last_reply):  # a workflow's answer
                yield SessionMessage("agent", payload.text)
            case CallFinished(kind="tool"):
                yield SessionMessage("tool", payload.tool_result, payload.tool)
