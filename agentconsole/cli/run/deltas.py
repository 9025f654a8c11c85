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
        self._heard: queue.Queue[JsonObject | None] = queue.Queue()

    def __enter__(self) -> Self:
        self._listening = _loop.submit(self._listen())
        self.next(1)  # the first thing heard is that the subscription stands
        return self

    def __exit__(self, *error: object) -> None:
        self._listening.cancel()

    def next(self, seconds: float) -> JsonObject | None:
        """None means: read the log."""
        try:
            return self._heard.get(timeout=seconds)
        except queue.Empty:
            return None

    async def _listen(self) -> None:
        with subscribe.listen(self._group) as listener:
            while True:
                messages = await listener.take(60)
                pushed = [frame for message in messages for frame in message["frames"]]
                for seq, text in pushed:
                    if seq is None:
                        self._heard.put(json.loads(text))
                if not pushed or any(seq is not None for seq, _ in pushed):
                    self._heard.put(None)
