"""Runs the code of a tool or a workflow once, and relays its operations to the runner."""

import inspect
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agentconsole import providers
from agentconsole.runtime import loops, masking
from agentconsole.sdk import callables, operations
from agentconsole.sdk.agent import Agent
from agentconsole.sdk.context import Approval, Context, run_with
from agentconsole.sdk.evidence import File
from agentconsole.sdk.model import Model, ModelRequest, Reply
from agentconsole.sdk.operations import (
    Ask,
    Confirm,
    Enter,
    Exit,
    Operation,
    Raised,
    Returned,
    Slot,
    Wait,
)
from sessions import files
from sessions.calls.results import Result
from sessions.log import messages
from sessions.log.events import CallFinished, ModelUsed
from sessions.models import Session
from sessions.runner import timers
from sessions.runner.database import in_thread, retry_on_outage
from sessions.runner.model.compaction import token_usage
from sessions.runner.model.model_call import model_loop
from sessions.runner.reports import Answer, Ended, OperationRequested, Report, TimedOut
from sessions.runner.tools import endings, requesting, stuck_threads
from sessions.state.calls import Call, Entry
from sessions.state.matching import Matcher, New


@dataclass(frozen=True)
class _Attempt:
    subject: endings.Subject
    seq: int
    started: float
    cancel_timer: Callable[[], None]


class ToolExecution:
    """One run of a tool's or a workflow's code. It implements the SDK's `Host`.

    `start` and `enter` are effects of a tick, so they run after its commit.
    """

    def __init__(
        self,
        session: Session,
        agent: Agent,
        call: Call,
        matcher: Matcher,
        post: Callable[[Report], None],
    ) -> None:
        self.call_id = call.id
        self.cancelled = False
        self._session, self._agent, self._call = session, agent, replace(call)
        self._matchers = {call.id: matcher}  # by the call or step whose function is running
        self._post = post
        self._attempts: dict[str, _Attempt] = {}
        self._cancellable: set[Future[Any]] = set()
        self._unanswered: set[Answer] = set()
        self._abandoned = False
        self._thread: Future[None] | None = None

    def start(self, code: Callable[[Context], Any], timeout: float | None) -> None:
        call = self._call
        self._note_start(call, timeout)
        ctx = replace(
            self._session.context(call.first_id or call.id),
            approval=_approval(call),
            effect="write" if call.kind == "workflow" else call.effect,
            host=self,
            load_messages=partial(retry_on_outage, partial(messages.load, self._session, call.seq)),
        )
        self._thread = in_thread(lambda: self._end(call.id, self._execute(code, ctx)))

    def enter(self, step: Call, matcher: Matcher, timeout: float | None, answer: Answer) -> None:
        self._matchers[step.id] = matcher
        attempt = self._note_start(step, timeout)
        if not give(answer, Enter(step.id)):
            never = Result("cancelled", "Not run: the code that wanted it was cancelled.")
            attempt.cancel_timer()
            self._post(Ended(self, step.id, step.name, attempt.seq, False, never, 0))

    def abandon(self, *, interrupt: bool) -> None:
        """Let the code start nothing more. With `interrupt`, async code is also cancelled."""
        if self._thread and not self._abandoned and self.call_id in self._attempts:
            stuck_threads.add(self._agent.name, self._call.name, self._thread)
        self._abandoned = True
        self.cancelled = self.cancelled or self.call_id in self._attempts
        for answer in list(self._unanswered):
            give(answer, Wait())
        if interrupt:
            for future in list(self._cancellable):
                future.cancel()

    def give_result(self, answer: Answer, finished: CallFinished, order: int) -> None:
        self._answer_with(
            answer,
            lambda: give(answer, requesting.as_done(self._session.id, finished, order)),
            queries=finished.whole is not None,
        )

    def begin(self, slot: Slot, operation: Operation) -> Answer:
        answer = self._new_answer()
        slot = replace(slot, scope=slot.scope or self.call_id)
        shows = operation.evidence if isinstance(operation, Ask) else ()

        def request_operation() -> None:
            evidence = files.store_evidence(self._session.id, shows)
            signature = requesting.describe(slot, operation, evidence)
            match found := self._matchers[slot.scope].match(signature, slot):
                case Entry(result=CallFinished() as finished, is_void=False):
                    self.give_result(answer, finished, found.finished_at)
                case Entry() | New():
                    request, is_same = signature.request_at(found), signature.is_same_as(found)
                    self._post(
                        OperationRequested(self, request, operation, evidence, answer, is_same)
                    )
                case _:
                    give(answer, found)

        self._answer_with(answer, request_operation, queries=bool(shows))
        return answer

    def check_finished(self, scope: str) -> Confirm | None:
        return self._matchers[scope or self.call_id].check_finished()

    def leave(self, step_id: str, exit: Exit) -> Future[Any]:
        answer = self._new_answer()
        self._end(step_id, exit, answer)
        return answer

    def generate(self, model: str | Model | None, request: ModelRequest) -> Future[Reply]:
        chosen = providers.resolve(model or self._agent.model)

        async def ask() -> Reply:
            configured = replace(request, settings=self._agent.settings)
            reply = await chosen.complete(configured, lambda _: None)
            self._post(ModelUsed(model=reply.model or chosen.name, usage=token_usage(reply.usage)))
            return reply

        return self._track(model_loop.submit(ask()))

    def files(self) -> Sequence[File]:
        load = partial(files.attachments, self._session.id)
        return in_thread(partial(retry_on_outage, load)).result()

    def _new_answer(self) -> Answer:
        answer: Answer = Future()
        self._unanswered.add(answer)
        answer.add_done_callback(self._unanswered.discard)
        if self._abandoned:
            give(answer, Wait())
        return answer

    def _execute(self, code: Callable[[Context], Any], ctx: Context) -> Exit:
        def run() -> Any:
            value = callables.run_generator(code(ctx))
            if inspect.isawaitable(value):
                return self._track(loops.tool_loop.submit(value)).result()
            return value

        try:
            return Returned(run_with(ctx, run))
        except BaseException as error:
            return Raised(error)

    def _track(self, future: Future[Any]) -> Future[Any]:
        self._cancellable.add(future)
        future.add_done_callback(self._cancellable.discard)
        return future

    def _note_start(self, call: Call, timeout: float | None) -> _Attempt:
        expire = partial(self._post, TimedOut(self, call.id, timeout or 0))
        name, feeds_client = call.name or self._agent.name, not (call.parent or call.has_turn)
        subject = endings.Subject(name, call.effect, bool(call.parent), feeds_client)
        attempt = _Attempt(subject, call.attempt, time.monotonic(), timers.later(timeout, expire))
        self._attempts[call.id] = attempt
        return attempt

    def _end(self, call_id: str, exit: Exit, answer: Answer | None = None) -> None:
        attempt = self._attempts.pop(call_id)
        attempt.cancel_timer()
        subject, ms = attempt.subject, round((time.monotonic() - attempt.started) * 1000)
        ending = endings.interpret(exit, subject, self._scrub)
        is_write = subject.effect == "write"
        self._post(Ended(self, call_id, subject.name, attempt.seq, is_write, ending, ms, answer))

    def _scrub(self, text: str) -> str:
        return masking.mask_in_text(text, self._call.args or {}, self._call.secret)

    def _answer_with(self, answer: Answer, work: Callable[[], object], *, queries: bool) -> None:
        """Run `work`, and pass any error to `answer`.

        If it `queries`, it runs on another thread, since the caller may be on an event loop, where
        the database must not be used.
        """

        def run() -> None:
            try:
                retry_on_outage(work)
            except Exception as error:
                with suppress(InvalidStateError):
                    answer.set_exception(error)

        if queries:
            in_thread(run)
        else:
            run()


def give(answer: Answer, value: operations.Answer) -> bool:
    """Answer waiting code. Return False if that code has been cancelled."""
    try:
        answer.set_result(value)
    except InvalidStateError:
        return False
    return True


def _approval(call: Call) -> Approval | None:
    resolved = call.resolution
    if resolved is None:
        return Approval(rule=call.rule) if call.rule else None
    people = resolved.approvers or ((resolved.by,) if resolved.by else ())
    return Approval(people, resolved.rule, resolved.comment, bool(call.changes))
