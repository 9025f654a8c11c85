"""One attempt: send a request, and feed its server-sent events to an assembler."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any, Protocol, TypeVar

import httpx
from httpx_sse import EventSource, ServerSentEvent

from agentconsole.providers.transport import failures
from agentconsole.providers.transport.connections import borrowed_client
from agentconsole.providers.transport.endpoint import Endpoint
from agentconsole.providers.usage import Tokens
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import ModelError, Reply

T = TypeVar("T", str, int, list[Any], dict[str, Any])

_HEADERS = {"Content-Type": "application/json", "Accept": "text/event-stream"}
_CONNECT_SECONDS = 10.0
_CLOSING_SECONDS = 0.25
# If the server sends only keep-alives, the attempt fails after this many idle timeouts.
_KEEPALIVE_TIMEOUTS = 5
_LONGEST_STREAM = 200_000_000
_LONGEST_REFUSAL = 64_000
_KEEPALIVE_EVENTS = ("ping", "keepalive")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")


class Assembler(Protocol):
    """Builds one reply from a stream's events. Its methods raise `ModelError`."""

    tokens: Tokens | None

    @property
    def is_whole(self) -> bool:
        """Return True once the model has said why it stopped. Only usage can follow that."""

    def feed(self, event: JsonObject) -> None: ...

    def reply(self) -> Reply: ...


async def read_into(
    assembler: Assembler, endpoint: Endpoint, body: bytes, idle_timeout: float
) -> None:
    """Return when the assembler has a whole reply, or raise `ModelError`."""
    try:
        await _exchange(assembler, endpoint, body, idle_timeout)
        problem = "the stream ended before the reply did"
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        problem = f"could not connect to {endpoint.host} ({str(error) or 'timed out'})"
    except httpx.TimeoutException:
        problem = f"nothing came for {idle_timeout:g} seconds"
    except TimeoutError:
        problem = f"only keep-alives came for {idle_timeout * _KEEPALIVE_TIMEOUTS:g} seconds"
    except (httpx.HTTPError, OSError) as error:
        problem = f"the connection to {endpoint.host} broke ({str(error) or type(error).__name__})"
    if not assembler.is_whole:
        raise failures.broken(problem)


def part(source: Any, key: str, kind: type[T]) -> T:
    """Return a field of an event. A null or missing one is empty, and a wrong type raises."""
    if not isinstance(source, dict):
        raise failures.broken(f"the stream has a {type(source).__name__} where {key} belongs")
    value = source.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise failures.broken(f"the stream's {key} is a {type(value).__name__}")
    return value


def arguments_in(call: JsonObject) -> str:
    """Read a call's arguments as text, though some servers send them as an object."""
    arguments = call.get("arguments")
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else jsontext.dumps(arguments)


def well_formed(text: str) -> str:
    """Rejoin surrogate pairs that chunks split, and replace lone ones, which vendors refuse."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


async def _exchange(
    assembler: Assembler, endpoint: Endpoint, body: bytes, idle_timeout: float
) -> None:
    headers = {**_HEADERS, **endpoint.headers}
    timeout = httpx.Timeout(idle_timeout, connect=_CONNECT_SECONDS)
    keepalive_seconds = idle_timeout * _KEEPALIVE_TIMEOUTS
    async with (
        borrowed_client() as client,
        client.stream("POST", endpoint.url, content=body, headers=headers, timeout=timeout) as sent,
        asyncio.timeout(keepalive_seconds) as deadline,
    ):
        sent.encoding = "utf-8-sig"  # whatever the header says, as the SSE standard has it
        if not sent.is_success or "text/event-stream" not in sent.headers.get("content-type", ""):
            raise await _refusal(sent, endpoint)
        length = 0
        async with aclosing(EventSource(sent).aiter_sse()) as events:
            async for event in events:
                if event.event in _KEEPALIVE_EVENTS or not event.data.strip():
                    continue
                if event.data.strip() == "[DONE]":
                    break
                if (length := length + len(event.data)) > _LONGEST_STREAM:
                    raise ModelError("the reply does not end. Set max_tokens")
                assembler.feed(content := _content_of(event))
                if content.get("type") in _LAST_EVENTS:
                    break
                deadline.reschedule(asyncio.get_running_loop().time() + keepalive_seconds)
            await _read_to_the_end(events)


def _content_of(event: ServerSentEvent) -> JsonObject:
    try:
        content = json.loads(event.data, strict=False)
    except (ValueError, RecursionError):
        content = None
    if isinstance(content, dict) and content.get("error"):
        raise failures.error_in_stream(content["error"])
    if event.event == "error" or (isinstance(content, dict) and content.get("object") == "error"):
        raise failures.error_in_stream(content or event.data)
    if not isinstance(content, dict):
        raise failures.broken("the stream has an event that is not a JSON object")
    return content


async def _read_to_the_end(events: AsyncGenerator[ServerSentEvent, None]) -> None:
    """Read the rest of the stream, since only then can its connection be used again."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_CLOSING_SECONDS):
            async for _ in events:
                pass


async def _refusal(response: httpx.Response, endpoint: Endpoint) -> ModelError:
    body = ""
    with suppress(httpx.HTTPError):  # the status says enough
        async for text in response.aiter_text():
            if len(body := body + text) > _LONGEST_REFUSAL:
                break
    status = response.status_code
    if response.is_success and '"error"' in body:
        with suppress(ValueError, LookupError, TypeError):
            return failures.error_in_stream(json.loads(body)["error"])
    if status < 400:
        return ModelError(
            f"HTTP {status} from {endpoint.host} is not an event stream. Check the base URL"
        )
    error = failures.refusal(status, response.headers, body)
    if hint := {401: endpoint.key_source, 404: "the model's name and the base URL"}.get(status):
        return type(error)(f"{str(error).rstrip('.')}. Check {hint}")
    return error
