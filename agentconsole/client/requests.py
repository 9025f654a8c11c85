"""Scripts for requests: reading and deciding them, and sending one's own."""

import logging
import math
import time
from dataclasses import asdict, replace
from typing import Any, Literal

from agentconsole.client import evidence, running
from agentconsole.client.errors import ApiError, ConsoleError, Unreachable
from agentconsole.client.proposals import Call
from agentconsole.client.scripts import Script, sleep
from agentconsole.client.transport import Transport
from agentconsole.client.values import Claim, Held, Outcome, Request, RequestStatus
from agentconsole.runtime.jsontext import JsonObject

logger = logging.getLogger(__name__)

_POLL_SECONDS = 25  # under the idle timeout of common proxies
_REPORT_RETRIES = 8  # about a minute and a half: a report that is lost costs a person's time


def get(http: Transport, request: str, *, wait: float = 0) -> Script[Request]:
    answer = yield from http.get(f"interrupts/{request}", {"wait": wait or None}, wait=wait)
    return Request.model_validate(answer)


def find(
    http: Transport, *, status: RequestStatus | None = None, session: str | None = None
) -> Script[list[Request]]:
    """Return every matching request, the newest first."""
    found: list[Request] = []
    query = {"status": status, "session": session}
    while True:
        page = yield from http.get("interrupts", query)
        found += map(Request.model_validate, page["items"])
        if not page["next"]:
            return found
        query["cursor"] = page["next"]


def wait(http: Transport, request: str, *, timeout: float | None = None) -> Script[Request]:
    """Wait until it is no longer open, through any outage. Raises `TimeoutError`."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    yield from report_waiting(request)
    while True:
        left = max(deadline - time.monotonic(), 0)
        try:
            found = yield from get(http, request, wait=round(min(left, _POLL_SECONDS), 2))
            if found.status != "open":
                return found
        except Unreachable as error:
            logger.warning("Still waiting for request %s. %s", request, error)
            yield sleep(min(left, 1))
        if time.monotonic() >= deadline:
            raise TimeoutError(f"Nobody decided request {request} in time.")


def decide(
    http: Transport,
    request: str,
    action: Literal["approve", "modify", "reject", "answer"],
    *,
    comment: str = "",
    args: JsonObject | None = None,
    value: Any = None,
    revision: int = 1,
    seen: int | None = None,
) -> Script[Request]:
    body = {"action": action, "comment": comment, "args": args, "value": value}
    if seen is not None:  # a server of release 0.1.0 refuses the field
        body["seen"] = seen
    answer = yield from http.post(f"interrupts/{request}/decision", body | {"revision": revision})
    return Request.model_validate(answer)


def assign(http: Transport, request: str, to: str, *, note: str = "") -> Script[Request]:
    answer = yield from http.post(f"interrupts/{request}/assign", {"to": to, "note": note})
    return Request.model_validate(answer)


def propose(http: Transport, call: Call) -> Script[Request]:
    """Propose a call. The policy answers at once, or the returned request is open."""
    body = asdict(replace(call, evidence=())) | {
        "evidence": list(map(evidence.as_json, call.evidence))
    }
    # A console of release 0.1.0 refuses these two, even if they are empty.
    body = {name: v for name, v in body.items() if v or name not in ("preview", "evidence")}
    return Request.model_validate((yield from http.post("interrupts", body)))


def withdraw(http: Transport, request: str, *, reason: str = "") -> Script[Outcome]:
    """Give up a call that has not started, or that has paused."""
    answer = yield from http.post(f"interrupts/{request}/withdraw", {"reason": reason})
    return Outcome.model_validate(answer["outcome"])


def start(http: Transport, request: str) -> Script[Claim | Outcome | Request | Held]:
    """Ask to start a call, and run it only on a `Claim`. A `Request` is open: wait for it."""
    try:
        return Claim.model_validate((yield from http.post(f"interrupts/{request}/start", {})))
    except ApiError as error:
        match error.problem:
            case {"outcome": dict(outcome)}:
                return Outcome.model_validate(outcome)
            case {"interrupt": dict(interrupt)}:
                return Request.model_validate(interrupt)
            case {"held": dict(held)}:
                return Held.model_validate(held)
        raise


def report(
    http: Transport,
    request: str,
    claim: Claim,
    *,
    result: Any = None,
    error: str | None = None,
    unknown: str | None = None,
    paused: bool = False,
) -> Script[None]:
    """Report how a call ended.

    `error` says that nothing happened, and `unknown` that something may have. `paused` says
    that the call stopped by itself, and that `start` will be called for it again.
    """
    body: JsonObject = {"result": result}
    if paused:
        body = {"paused": True}
    elif error is not None:
        body = {"error": error}
    elif unknown is not None:
        body = {"unknown": unknown}
    yield from http.post(
        f"interrupts/{request}/outcome",
        body | {"attempt": claim.attempt},
        # An `unknown` is not retried, since the next `start` or the call's timeout has the same
        # effect.
        retries=_REPORT_RETRIES if unknown is None else 0,
    )


def report_waiting(request: str) -> Script[None]:
    """Keep the guarded calls around this code from timing out while it waits for a request."""
    for call in running.enclosing():
        body = {"waiting_for": request, "attempt": call.claim.attempt}
        try:
            yield from call.http.post(f"interrupts/{call.request}/outcome", body)
        except ConsoleError as error:
            logger.warning("Request %s may time out while it waits. %s", call.request, error)
