"""Takes a call from its proposal to its outcome, and runs it at most once per approval."""

import logging
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agentconsole.client import requests, running
from agentconsole.client.errors import ApiError, ConsoleError
from agentconsole.client.proposals import Call
from agentconsole.client.scripts import Script, invoke, sleep
from agentconsole.client.transport import Transport
from agentconsole.client.values import Claim, Held, Outcome, Request
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import jsonable
from agentconsole.sdk.errors import ToolError

logger = logging.getLogger(__name__)

_KEPT_OF_A_HUGE_RESULT = 20_000

# Reported in place of a result, by a body that has stopped and will be entered again.
PAUSED = object()


@dataclass(frozen=True)
class Body:
    """The code behind a call."""

    function: Callable[[JsonObject], Any]
    reported: Callable[[Any], Any] = jsonable  # what the console keeps of its return value
    harmless: tuple[type[Exception], ...] = ()  # like `ToolError`, these say that nothing happened
    # What to report for an exception that is no failure: a result, or `PAUSED`.
    unwound: Callable[[BaseException], Any] = lambda error: None


@dataclass(frozen=True)
class Ran:
    """The body ran here and returned."""

    value: Any
    note: str


def propose(http: Transport, call: Call, *, fixed: Collection[str]) -> Script[Request]:
    """Open the call's request, or find the one that it opened before.

    Only the arguments named in `fixed` must be as they were. The others may come from a default
    factory or a hook, and then the values that were shown first are kept.
    """
    try:
        return (yield from _propose(http, call))
    except ApiError as error:
        earlier, differing = error.problem.get("interrupt_id"), error.problem.get("differing", ())
        # The console never gives a secret back, so the first one could not be the one that runs.
        if not earlier or not {*fixed, *call.secret}.isdisjoint(differing):
            raise
    return (yield from requests.get(http, earlier))


def _propose(http: Transport, call: Call) -> Script[Request]:
    """Propose a call. If the console refuses its derived schema, send it again without types."""
    try:
        return (yield from requests.propose(http, call))
    except ApiError as error:
        if not error.is_about("schema"):
            raise
        logger.warning("Calls of %s are sent without their types. %s", call.tool, error.detail)
    names = dict.fromkeys((call.schema or {}).get("properties", ()), True)
    return (yield from requests.propose(http, replace(call, schema={"properties": names})))


def perform(
    http: Transport,
    call: Call,
    request: Request,
    body: Body,
    *,
    pause: Callable[[Request], object] | None = None,
    timeout: float | None = None,
) -> Script[Ran | Outcome]:
    """Wait until the call is allowed, run it, and report how it ended.

    This returns an `Outcome` if the call was refused, or if an earlier attempt or a person has
    already reported its result. If the function raises an exception that shows it had no effect,
    that exception is raised again. After any other, this waits for a person to say what happened.
    A framework that suspends its run passes `pause`, which is then called in place of waiting.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    state: Claim | Outcome | Request | Held = request
    cut_off: Exception | None = None
    while True:
        left = deadline - time.monotonic()
        match state:
            case Outcome():
                return state
            case Claim():
                end = yield from _attempt(http, call, request.id, state, body)
                if isinstance(end, Ran):
                    return end
                cut_off = end
            case Request(status="open") if pause:
                pause(state)
            case Request(status="open"):
                try:
                    yield from requests.wait(http, state.id, timeout=left)
                except TimeoutError:
                    if state.kind == "unknown_outcome":
                        raise
                    return (yield from _give_up(http, request.id))
            case Held() if left <= 0:
                return (yield from _give_up(http, request.id))
            case Held():
                yield from requests.report_waiting(request.id)
                yield sleep(min(state.retry_after, left))
        try:
            state = yield from requests.start(http, request.id)
        except ConsoleError as error:
            if cut_off:  # a `ConsoleError` would say that nothing ran
                raise cut_off from error
            raise


def _attempt(
    http: Transport, call: Call, request: str, claim: Claim, body: Body
) -> Script[Ran | Exception]:
    args = claim.args | {name: call.args[name] for name in call.secret if name in call.args}
    report = partial(_report, http, request, claim)
    try:
        with running.inside(running.RunningCall(http, request, claim)):
            value = yield invoke(lambda: body.function(args))
    except GeneratorExit:
        raise
    except BaseException as error:
        if (result := body.unwound(error)) is not None:
            yield from report(result=result)
            raise
        if isinstance(error, (ToolError, *body.harmless)):
            yield from report(error=str(error))
            raise
        yield from report(unknown=f"{type(error).__name__}: {error}".removesuffix(": "))
        if isinstance(error, Exception):
            return error
        raise
    yield from report(result=body.reported(value))
    return Ran(value, claim.note)


def _report(http: Transport, request: str, claim: Claim, **outcome: Any) -> Script[None]:
    """Report an outcome, and only log a failure to do so.

    The call has already run, and the console asks a person if it gets no report.
    """
    if outcome.get("result") is PAUSED:
        outcome = {"paused": True}
    try:
        try:
            yield from requests.report(http, request, claim, **outcome)
        except ApiError as error:
            if error.status not in (413, 422):
                raise
            shortened: JsonObject = {name: _shortened(value) for name, value in outcome.items()}
            yield from requests.report(http, request, claim, **shortened)
    except ConsoleError as error:
        logger.warning("The outcome of request %s was not recorded. %s", request, error)


def _shortened(value: Any) -> str:
    return f"{str(value)[:_KEPT_OF_A_HUGE_RESULT]}\n[Too large for the console to keep whole]"


def _give_up(http: Transport, request: str) -> Script[Outcome]:
    return requests.withdraw(http, request, reason="The agent stopped waiting.")
