"""The logic of pausing and replaying, written once for blocking and for async code.

A script is a generator. It yields a future to wait for, or a function to call, and one of
the two drivers at the bottom sends back what came of it.
"""

import asyncio
import inspect
import threading
from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from agentconsole.sdk import loops, values
from agentconsole.sdk.arguments import field_errors
from agentconsole.sdk.errors import InvalidArguments, Rejected, ToolError, Unstorable
from agentconsole.sdk.operations import (
    Ask,
    Done,
    Enter,
    Exit,
    Host,
    Operation,
    Raised,
    Returned,
    Slot,
    Step,
    Suspend,
    Wait,
)

T = TypeVar("T")
Script = Generator[Future[Any] | Callable[[], Any], Any, T]

# The step that the code is in, so that a replayed step hides the operations inside it.
_enclosing: ContextVar[tuple["Replay", str] | None] = ContextVar("enclosing", default=None)


class Replay:
    """Matches the operations of one run from the top with those of earlier runs."""

    def __init__(self, host: Host, call_id: str) -> None:
        self._host = host
        self._call_id = call_id
        self._seen: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def perform(self, name: str, operation: Operation) -> Script[Any]:
        return _unwrap((yield self._host.begin(self._next_slot(name), operation)))

    def ask(self, name: str, question: Ask, answer: TypeAdapter[T]) -> Script[T]:
        asked = question
        while True:
            given = yield from self.perform(name, asked)
            try:
                return answer.validate_python(given)
            except ValidationError as error:  # a validator that the schema cannot express
                problem = InvalidArguments(field_errors(error))
                reason = f"{question.reason}\n\nThe last answer did not fit. {problem}"
                asked = replace(question, reason=reason, default=given)

    def step(self, name: str, function: Callable[[], Any], step: Step) -> Script[Any]:
        answer = yield self._host.begin(self._next_slot(name), step)
        if not isinstance(answer, Enter):
            return _unwrap(answer)
        token = _enclosing.set((self, answer.step_id))
        exit: Exit
        try:
            exit = Returned((yield function))
        except GeneratorExit:
            raise
        except BaseException as error:
            exit = Raised(error)
        _enclosing.reset(token)
        answer = yield self._host.leave(answer.step_id, exit)
        if isinstance(exit, Raised) and isinstance(answer, Done) and answer.outcome == "crashed":
            raise exit.error
        return _unwrap(answer)

    def _next_slot(self, name: str) -> Slot:
        enclosing = _enclosing.get()
        scope = enclosing[1] if enclosing and enclosing[0] is self else self._call_id
        with self._lock:
            self._seen[scope, name] += 1
            return Slot(scope, name, self._seen[scope, name])


def _unwrap(answer: Done | Wait) -> Any:
    match answer:
        case Wait():
            raise Suspend
        case Done(outcome="ok" | "simulated"):
            return values.decode(answer.value)
        case Done(outcome="rejected" | "denied" | "expired"):
            raise Rejected(answer.text, outcome=answer.outcome, comment=answer.comment)
        case Done(outcome="invalid", value="unstorable"):
            raise Unstorable(answer.text)
        case _:
            raise ToolError(answer.text)


def run_blocking(script: Script[T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise RuntimeError("In async code, await the async form: aask, astep, acall, areceive.")
    resume: Callable[[Any], Any] = script.send
    given: Any = None
    while True:
        try:
            need = resume(given)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        try:
            given = need.result() if isinstance(need, Future) else loops.resolved(need())
            resume = script.send
        except BaseException as error:
            resume, given = script.throw, error


async def run_async(script: Script[T]) -> T:
    resume: Callable[[Any], Any] = script.send
    given: Any = None
    while True:
        try:
            need = resume(given)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        try:
            resume, given = script.send, await _meet(need)
        except BaseException as error:
            resume, given = script.throw, error


async def _meet(need: Future[Any] | Callable[[], Any]) -> Any:
    if isinstance(need, Future):
        return await asyncio.wrap_future(need)
    if inspect.iscoroutinefunction(need):
        return await need()
    # A plain function may block. It may also be a lambda that returns a coroutine.
    result = await asyncio.wrap_future(loops.in_thread(need))
    return await result if inspect.isawaitable(result) else result
