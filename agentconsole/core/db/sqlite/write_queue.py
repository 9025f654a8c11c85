"""A lock that is handed to those who wait in the order of their arrival."""

import threading
import time
from collections import deque


class WriteQueue:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._turns: deque[threading.Event] = deque()  # the first one is writing
        self._moved_at = 0.0

    def __len__(self) -> int:
        return len(self._turns)

    def enter(self, timeout: float) -> bool:
        """Wait for a turn. Return False if one writer has kept its turn for `timeout` seconds.

        A queue that moves is waited for, however long it is.
        """
        turn = threading.Event()
        try:
            with self._lock:
                self._turns.append(turn)
                if len(self._turns) == 1:
                    turn.set()
            seconds = timeout
            while not turn.wait(seconds):
                if (seconds := self._moved_at + timeout - time.monotonic()) <= 0:
                    self._remove(turn)
                    return False
        except BaseException:  # such as Ctrl+C
            self._remove(turn)
            raise
        return True

    def leave(self) -> None:
        self._remove(self._turns[0])

    def _remove(self, turn: threading.Event) -> None:
        with self._lock:
            self._turns.remove(turn)
            if turn.is_set() and self._turns:
                self._moved_at = time.monotonic()
                self._turns[0].set()
