"""Pushes a reply's text as it is written, merged into a few frames a second."""

import asyncio
import threading
from typing import Literal
from uuid import UUID

from sessions.log import frames

_MERGE_SECONDS = 0.04

Kind = Literal["text", "reasoning"]


class Stream:
    """Buffers and publishes the text of one model call.

    Text is added on the models' loop. Ticks resume and close the stream from other threads.
    """

    def __init__(self, session_id: UUID, after: int) -> None:
        self._session_id = session_id
        self._after = after
        self._lock = threading.Lock()
        self._written: dict[Kind, str] = {"reasoning": "", "text": ""}
        self._sent: dict[Kind, int] = {"reasoning": 0, "text": 0}
        self._unlogged_failures = 0
        self._scheduled = False
        self._closed = False

    def add(self, kind: Kind, text: str) -> None:
        with self._lock:
            if self._closed:
                return
            self._written[kind] += text
            if not self._scheduled:
                self._scheduled = True
                asyncio.get_running_loop().call_later(_MERGE_SECONDS, self._flush)

    def discard(self) -> None:
        """Drop the text of a failed attempt.

        The next attempt's text is not sent until the failure is in the log.
        """
        with self._lock:
            self._written = dict.fromkeys(self._written, "")
            self._sent = dict.fromkeys(self._sent, 0)
            self._unlogged_failures += 1

    def resume(self, after: int) -> None:
        with self._lock:
            self._after = after
            self._unlogged_failures -= 1
        self._flush()

    def close(self) -> dict[Kind, str]:
        """Send no more, and return what the attempt has written."""
        with self._lock:
            self._closed = True
            return dict(self._written)

    def _flush(self) -> None:
        with self._lock:
            self._scheduled = False
            if self._closed or self._unlogged_failures:
                return
            for kind, written in self._written.items():
                offset, self._sent[kind] = self._sent[kind], len(written)
                if new := written[offset:]:
                    frames.publish_delta(
                        self._session_id, kind, new, after=self._after, offset=offset
                    )
