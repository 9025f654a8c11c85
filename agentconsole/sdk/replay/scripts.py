"""The logic of pausing and replaying, written once for blocking and for async code.

A script is a generator. It yields a future to wait for, a function to call or a `Queue` to join,
and `run_blocking` or `run_async` sends back the result.
"""

import asyncio
import inspect
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from agentconsole.runtime import loops
from agentconsole.runtime.branches import Branch, Scope, Stage, current_branch, entering
from agentconsole.sdk import callables
from agentconsole.sdk.arguments import field_errors
from agentconsole.sdk.errors import InvalidArguments, Rejected, ToolError, Unstorable
from agentconsole.sdk.operations import (
    DETACHED,
    STOP,
    THREAD,
    Ask,
    Confirm,
    Done,
    Enter,
    Exit,
    Host,
    Later,
    Operation,
    Raised,
    Returned,
    Slot,
    Step,
    Suspend,
    Wait,
)
from agentconsole.sdk.replay import sets, values

T = TypeVar("T")

_THREAD_WAIT_SECONDS = 0.2


@dataclass(frozen=True)
class Queue:
    """Wait until the scope's scheduler lets this branch go on."""

    branch: Branch
    stage: Stage
    order: int = 0


Need = Future[Any] | Callable[[], Any] | Queue
Script = Generator[Need, Any, T]


class Replay:
    """One run of a tool or a workflow from the top."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._main = Scope("")
        self._scopes = {self._main}
        self._open_steps = 0

    def run(self, function: Callable[[], T]) -> T:
        """Call the tool or the workflow, which blocks until it has returned."""
        with entering(self._main):
            result = function()
            run_blocking(self._check_nothing_was_skipped())
        return result

    def perform(self, name: str, operation: Operation) -> Script[Any]:
        branch = self._branch()
        return (yield from _deliver(branch, (yield from self._begin(branch, name, operation))))

    def ask(self, name: str, question: Ask, answer: TypeAdapter[T]) -> Script[T]:
        asked = question
        while True:
            given = yield from self.perform(name, asked)
            try:
                return sets.fix_order(answer.validate_python(given))  # type: ignore[no-any-return]
            except ValidationError as error:  # a validator that the schema cannot express
                problem = InvalidArguments(field_errors(error))
                reason = f"{question.reason}\n\nThe last answer did not fit. {problem}"
                asked = replace(question, reason=reason, default=given)

    def step(self, name: str, function: Callable[[], Any], step: Step) -> Script[Any]:
        branch = self._branch()
        answer = yield from self._begin(branch, name, step)
        if not isinstance(answer, Enter):
            return (yield from _deliver(branch, answer))
        exit = yield from self._run_step(Scope(answer.step_id), function)
        answer = yield self._host.leave(answer.step_id, exit)
        if isinstance(exit, Raised) and isinstance(answer, Done) and answer.outcome == "crashed":
            raise _with_cause(exit.error, answer)
        return (yield from _deliver(branch, answer))

    def _run_step(self, scope: Scope, function: Callable[[], Any]) -> Script[Exit]:
        self._scopes.add(scope)
        self._open_steps += 1
        try:
            with entering(scope):
                result = yield function
                yield from self._check_nothing_was_skipped()
        except GeneratorExit:
            raise
        except BaseException as error:
            return Raised(error)
        finally:
            self._open_steps -= 1
        return Returned(result)

    def _begin(self, branch: Branch, name: str, operation: Operation) -> Script[Any]:
        slot = Slot(branch.scope.id, name, branch.path)
        while True:
            if branch.scope.is_suspended:  # code that swallowed a pause must not go on
                raise Suspend
            match answer := (yield self._host.begin(slot, operation)):
                case Later():
                    yield Queue(branch, Stage.MATCH, slot.waits)
                    slot = replace(slot, waits=slot.waits + 1)
                case Confirm():
                    slot = replace(slot, choice=(yield from self._confirm(answer)))
                case _:
                    return answer

    def _check_nothing_was_skipped(self) -> Script[None]:
        scope = self._branch().scope
        if not scope.is_suspended and (confirm := self._host.check_finished(scope.id)):
            yield from self._confirm(confirm)

    def _confirm(self, confirm: Confirm) -> Script[str]:
        choice = yield from self.perform(confirm.question.code, confirm.question)
        if choice == STOP:
            raise Rejected(f"A person stopped it. {confirm.question.reason}")
        return str(choice)

    def _branch(self) -> Branch:
        branch = current_branch.get()
        if branch and branch.scope in self._scopes:
            return branch
        # A thread that user code started does not inherit the context.
        return Branch(self._main, DETACHED if self._open_steps else THREAD)


def _deliver(branch: Branch, answer: Done | Wait) -> Script[Any]:
    if isinstance(answer, Wait):
        yield Queue(branch, Stage.PAUSE)
        branch.scope.is_suspended = True
        raise Suspend
    yield Queue(branch, Stage.RESULT, answer.order)
    match answer:
        case Done(outcome="ok" | "simulated"):
            return values.decode(answer.value)
        case Done(outcome="rejected" | "denied" | "expired"):
            raise Rejected(answer.text, outcome=answer.outcome, comment=answer.comment)
        case Done(outcome="invalid", value="unstorable"):
            raise Unstorable(answer.text)
        case _:
            raise _with_cause(ToolError(answer.text), answer)


def _with_cause(error: BaseException, failed: Done) -> BaseException:
    vars(error)["_failed_operation"] = failed.order
    return error


def failed_operations(error: BaseException | None) -> tuple[int, ...]:
    """Return the `order` of each operation whose failure caused this error."""
    if error is None:
        return ()
    if "_failed_operation" in vars(error):
        return (vars(error)["_failed_operation"],)
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    return tuple(order for each in inner for order in failed_operations(each))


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
            resume, given = script.send, _resolve_blocking(need)
        except BaseException as error:
            resume, given = script.throw, error


async def run_async(script: Script[T]) -> T:
    scheduler = (current_branch.get() or Branch(Scope(""))).scope.scheduler
    resume: Callable[[Any], Any] = script.send
    given: Any = None
    while True:
        try:
            need = resume(given)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        try:
            resume, given = script.send, None
            if isinstance(need, Queue):
                await need.branch.scope.scheduler.wait(need.branch, need.stage, need.order)
            else:
                with scheduler.working():
                    given = await _resolve_async(need)
        except BaseException as error:
            resume, given = script.throw, error


def _resolve_blocking(need: Need) -> Any:
    if isinstance(need, Future):
        return need.result()
    if not isinstance(need, Queue):
        return loops.resolved(callables.run_generator(need()))
    if need.stage == Stage.MATCH and need.branch.path == THREAD:
        time.sleep(_THREAD_WAIT_SECONDS)  # threads have no scheduler
    return None


async def _resolve_async(need: Future[Any] | Callable[[], Any]) -> Any:
    if isinstance(need, Future):
        return need.result() if need.done() else await asyncio.wrap_future(need)
    if inspect.iscoroutinefunction(need):
        return await need()
    # A plain function may block. It may also be a lambda that returns a coroutine.
    result = await asyncio.wrap_future(loops.in_thread(lambda: callables.run_generator(need())))
    return await result if inspect.isawaitable(result) else result
