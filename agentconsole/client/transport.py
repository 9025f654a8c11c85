"""One exchange with the API, retried without a second effect."""

import os
import ssl
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any

import httpx

from agentconsole.client.errors import ApiError, Unreachable
from agentconsole.client.scripts import Script, Step, sleep
from agentconsole.runtime import jsontext
from agentconsole.runtime.backoff import Backoff
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import SetupError

_LONGEST_PAUSE = 30.0
_BACKOFF = Backoff.doubling(0.5, jitter=(0.5, 1))


class Transport:
    def __init__(
        self,
        url: str | None,
        token: str | None,
        *,
        timeout: float,
        retries: int,
        verify: ssl.SSLContext | None,
    ) -> None:
        self.url = _given(url, "url", "AGENTCONSOLE_URL").rstrip("/").removesuffix("/api/v1")
        if not self.url.startswith(("http://", "https://")):
            raise SetupError(f"The console's URL must begin with https:// or http://: {self.url}")
        self._token = _given(token, "token", "AGENTCONSOLE_TOKEN")
        self._timeout = timeout
        self._retries = retries
        self._verify = verify
        self._async_pool: httpx.AsyncClient | None = None

    def get(self, path: str, query: Mapping[str, Any], *, wait: float = 0) -> Script[JsonObject]:
        """Send a GET. `wait` is how long the console may take before it answers."""
        params = {name: value for name, value in query.items() if value is not None}
        return self._exchange(self._request("GET", path, wait, params=params))

    def post(
        self, path: str, body: Mapping[str, Any], *, retries: int | None = None
    ) -> Script[JsonObject]:
        """Send a POST. Every attempt carries the same `Idempotency-Key`."""
        request = self._request("POST", path, 0, content=jsontext.dumps_exactly(body))
        request.headers["Content-Type"] = "application/json"
        request.headers["Idempotency-Key"] = str(uuid.uuid4())
        return self._exchange(request, retries)

    def close(self) -> None:
        if pool := vars(self).pop("_pool", None):
            pool.close()

    def open_async_pool(self) -> None:
        self._async_pool = self._new_async_pool()

    async def close_async_pool(self) -> None:
        pool, self._async_pool = self._async_pool, None
        if pool:
            await pool.aclose()

    def _request(self, method: str, path: str, wait: float, **parts: Any) -> httpx.Request:
        timeout = httpx.Timeout(self._timeout, read=self._timeout + wait)
        return httpx.Request(
            method,
            f"{self.url}/api/v1/{path}",
            headers={"Authorization": f"Bearer {self._token}"},
            extensions={"timeout": timeout.as_dict()},
            **parts,
        )

    def _exchange(self, request: httpx.Request, retries: int | None = None) -> Script[JsonObject]:
        tries = 1 + (self._retries if retries is None else retries)
        send = Step(lambda: self._pool.send(request), lambda: self._send_async(request))
        for attempt in range(1, tries + 1):
            pause = _BACKOFF.after(attempt)
            try:
                response: httpx.Response = yield send
            except httpx.RequestError as error:
                cause = str(error) or type(error).__name__
            else:
                if not response.is_server_error and response.status_code != 429:
                    return _answer(response)
                cause = str(_refusal(response))
                asked = response.headers.get("Retry-After", "")
                pause += int(asked) if asked.isdecimal() else 0
            if attempt < tries:
                yield sleep(min(pause, _LONGEST_PAUSE))
        raise Unreachable(f"The console at {self.url} cannot be reached ({cause}).")

    async def _send_async(self, request: httpx.Request) -> httpx.Response:
        async with self._borrowed_async_pool() as pool:
            return await pool.send(request)

    @asynccontextmanager
    async def _borrowed_async_pool(self) -> AsyncIterator[httpx.AsyncClient]:
        """Yield the open pool, or else a temporary one.

        Connections belong to one event loop, so they are kept only inside `async with`.
        """
        if self._async_pool:
            yield self._async_pool
        else:
            async with self._new_async_pool() as pool:
                yield pool

    def _new_async_pool(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(**self._pool_options)

    @cached_property
    def _pool(self) -> httpx.Client:
        return httpx.Client(**self._pool_options)

    @cached_property
    def _pool_options(self) -> dict[str, Any]:
        # Each waiting call holds a connection, so a cap would let them starve a `start`.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
        return {"verify": self._verify or httpx.create_ssl_context(), "limits": limits}


def _given(value: str | None, name: str, variable: str) -> str:
    if found := (value or os.environ.get(variable, "")).strip():
        return found
    raise SetupError(f"The client needs the console's {name}. Pass {name}= or set {variable}.")


def _answer(response: httpx.Response) -> JsonObject:
    body = _json_object(response)
    if response.is_success and body is not None:
        return body
    raise _refusal(response)


def _refusal(response: httpx.Response) -> ApiError:
    strange = {"detail": f"{response.url} did not answer as a console does. Check its URL."}
    return ApiError(response.status_code, _json_object(response) or strange)


def _json_object(response: httpx.Response) -> JsonObject | None:
    try:
        body = response.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None
