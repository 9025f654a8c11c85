"""Streams a session's log: every event once and in order, whatever happens to the pushes."""

import time
from contextlib import suppress
from uuid import UUID

from agentconsole.accounts.sockets import person_of
from agentconsole.core.db.database import OUTAGES, query
from agentconsole.core.problems import Invalid, NotFound, Unauthenticated
from agentconsole.core.realtime import subscribe
from agentconsole.core.realtime.sockets import LiveSocket
from agentconsole.runtime import jsontext
from agentconsole.runtime.backoff import Backoff
from sessions import actions
from sessions.log import frames
from sessions.log.reading import read_events
from sessions.models import Session

HEARTBEAT = '{"type":"heartbeat"}'
HEARTBEAT_SECONDS = 15
SILENCE = Backoff.doubling(1, 8)  # how long to wait for a push before reading the log
_BATCH = 200


class SessionSocket(LiveSocket):
    """Streams one session's events.

    A subclass can override `admit` to let others in, and `present` to show them less.
    """

    session_id: UUID

    def admit(self) -> str:
        person = person_of(self.scope)
        if person is None:
            raise Unauthenticated("Sign in, or send a token.")
        wanted = self.scope["url_route"]["kwargs"]["session_id"]
        self.session_id = actions.view_session(wanted, person).id
        return f"person.{person.pk}"

    def present(self, frame: str) -> str | None:
        """Return what to send for the public JSON of an event or a delta, or None to skip it."""
        return frame

    async def stream(self) -> None:
        self._seq = self._after()
        self._sent_at = time.monotonic()
        idle_reads = 0
        with subscribe.listen(frames.group(self.session_id)) as pushed:
            await self._catch_up()
            while True:
                before = self._seq
                messages = await pushed.take(SILENCE.after(idle_reads + 1))
                for message in messages:
                    for seq, frame in message["frames"]:
                        await self._relay(seq, frame)
                if not messages:
                    await self._catch_up()
                # An idle session is read less and less often.
                is_idle = not messages and self._seq == before
                idle_reads = idle_reads + 1 if is_idle else 0
                if time.monotonic() - self._sent_at > HEARTBEAT_SECONDS:
                    await self._send(HEARTBEAT)

    async def _relay(self, seq: int | None, frame: str) -> None:
        if seq is None or seq == self._seq + 1:
            self._seq = seq or self._seq
            await self._send(self.present(frame))
        elif seq > self._seq:
            await self._catch_up()

    async def _catch_up(self) -> None:
        with suppress(*OUTAGES):  # the next read tries again
            while missed := await query(_frames_after, self.session_id, self._seq):
                for seq, frame in missed:
                    self._seq = seq
                    await self._send(self.present(frame))
                if len(missed) < _BATCH:
                    return

    async def _send(self, frame: str | None) -> None:
        if frame is not None:
            await self.send(frame)
            self._sent_at = time.monotonic()

    def _after(self) -> int:
        after = self.parameter("after") or "0"
        if not (after.isascii() and after.isdigit() and len(after) < 10):
            raise Invalid.field("after", "must be the `seq` of an event")
        return int(after)


def _frames_after(session_id: UUID, seq: int) -> list[tuple[int, str]]:
    last = Session.objects.filter(id=session_id).values_list("last_seq", flat=True).first()
    if last is None:
        raise NotFound("This session has been erased.")
    events = read_events(session_id, after=seq, limit=_BATCH) if last > seq else []
    return [(event.seq, jsontext.dumps(frames.public(event))) for event in events]


websocket_urlpatterns = [SessionSocket.at("ws/sessions/<uuid:session_id>")]
