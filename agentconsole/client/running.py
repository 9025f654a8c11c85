"""Keeps track of the guarded calls that the current code runs inside."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from agentconsole.client.transport import Transport
from agentconsole.client.values import Claim


@dataclass(frozen=True)
class RunningCall:
    http: Transport
    request: str
    claim: Claim


_calls: ContextVar[tuple[RunningCall, ...]] = ContextVar("running_calls", default=())


@contextmanager
def inside(call: RunningCall) -> Iterator[None]:
    outer = _calls.get()
    _calls.set((*outer, call))
    try:
        yield
    finally:
        _calls.set(outer)  # a token would be refused if the script is closed from another context


def enclosing() -> tuple[RunningCall, ...]:
    return _calls.get()
