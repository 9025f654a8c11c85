"""Brings a session's streamed text to the main thread."""

import json
import queue
from typing import Self
from uuid import UUID

from agentconsole.core.realtime import subscribe
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.loops import BackgroundLoop
from sessions.log import frames

_loop = BackgroundLoop("agentconsole-deltas")


class Deltas:
    def __init__(self, session_id: UUID) -> None:
        self._group = frames.group(session_id)
        self._received: queue.Queue[JsonObject | None] = queue.Queue()

    def __enter__(self) -> Self:
        self._listening = _loop.submit(self._listen())
        self.next(1)  # wait until the subscription is ready
        return self

    def __exit__(self, *error: object) -> None:
        self._listening.cancel()

    def next(self, seconds: float) -> JsonObject | None:
        """Wait for the next delta. None means that the caller should read the log."""
        try:
            return self._received.get(timeout=seconds)
        except queue.Empty:
            return None

    async def _listen(self) -> None:
        with subscribe.listen(self._group) as listener:
            while True:
                messages = await listener.take(60)
                pushed = [frame for message in messages for frame in message["frames"]]
                for seq, text in pushed:
                    if seq is None:
                        self._received.put(json.loads(text))
                if not pushed or any(seq is not None for seq, _ in pushed):
                    self._received.put(None)
