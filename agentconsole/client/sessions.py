"""Scripts for the sessions of agents that run in the console."""

import time
from dataclasses import asdict
from typing import Literal

from agentconsole.client.scripts import Script, sleep
from agentconsole.client.transport import Transport
from agentconsole.client.values import Event, Session, StreamToken
from agentconsole.runtime.backoff import Backoff
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_facts
from agentconsole.sdk.context import Customer

_POLLING = Backoff.doubling(0.05, 1)


def start(
    http: Transport,
    agent: str,
    message: str,
    *,
    customer: Customer | None = None,
    metadata: JsonObject | None = None,
) -> Script[Session]:
    body = {"agent": agent, "message": message, "metadata": as_facts(metadata or {})}
    if customer:
        body["customer"] = asdict(customer)
    return Session.model_validate((yield from http.post("sessions", body)))


def get(http: Transport, session: str) -> Script[Session]:
    return Session.model_validate((yield from http.get(f"sessions/{session}", {})))


def settled(http: Transport, session: str, *, timeout: float = 300) -> Script[Session]:
    """Wait until the session is no longer running. Raises `TimeoutError`."""
    deadline, polls = time.monotonic() + timeout, 0
    while (found := (yield from get(http, session))).status == "running":
        if time.monotonic() > deadline:
            raise TimeoutError(f"Session {session} is still running after {timeout:g} seconds.")
        polls += 1
        yield sleep(_POLLING.after(polls))
    return found


def send(
    http: Transport, session: str, text: str, *, if_busy: Literal["queue", "preempt"] | None = None
) -> Script[None]:
    yield from http.post(f"sessions/{session}/messages", {"text": text, "if_busy": if_busy})


def cancel(http: Transport, session: str) -> Script[None]:
    yield from http.post(f"sessions/{session}/cancel", {})


def fork(http: Transport, session: str, *, at: int | None = None) -> Script[Session]:
    return Session.model_validate((yield from http.post(f"sessions/{session}/fork", {"at": at})))


def events(http: Transport, session: str, *, after: int = 0) -> Script[list[Event]]:
    """Return every event after that `seq`, the oldest first."""
    found: list[Event] = []
    while True:
        page = yield from http.get(f"sessions/{session}/events", {"after": after})
        found += map(Event.model_validate, page["items"])
        if not page["next"]:
            return found
        after = found[-1].seq


def stream_token(http: Transport, session: str, *, seconds: int = 900) -> Script[StreamToken]:
    """Mint a token for the customer's browser. To renew it, mint another."""
    answer = yield from http.post(f"sessions/{session}/customer-tokens", {"seconds": seconds})
    return StreamToken.model_validate(answer)
