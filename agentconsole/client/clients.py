"""The two clients, which run the same scripts."""

import ssl
from collections.abc import Callable, Collection, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from agentconsole.client import requests, scripts, sessions
from agentconsole.client.guard import Guard, Key
from agentconsole.client.proposals import Review
from agentconsole.client.scripts import Script
from agentconsole.client.transport import Transport

P = ParamSpec("P")
T = TypeVar("T")


class _Operation(Generic[P, T]):
    """A script as a method: blocking on a `Client`, and a coroutine on an `AsyncClient`."""

    def __init__(self, script: Callable[Concatenate[Transport, P], Script[T]]) -> None:
        self._script = script
        self.__doc__ = script.__doc__

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, T]: ...

    @overload
    def __get__(
        self, client: "AsyncClient", owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...

    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        drive = scripts.arun if isinstance(client, AsyncClient) else scripts.run

        def method(*args: P.args, **kwargs: P.kwargs) -> Any:
            return drive(self._script(client.transport, *args, **kwargs))

        method.__doc__ = self.__doc__
        return method


class BaseClient:
    """The methods of both clients.

    `url` and `token` default to `AGENTCONSOLE_URL` and `AGENTCONSOLE_TOKEN`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        retries: int = 4,
        verify: ssl.SSLContext | None = None,
    ) -> None:
        self.transport = Transport(url, token, timeout=timeout, retries=retries, verify=verify)

    start_session = _Operation(sessions.start)
    session = _Operation(sessions.get)
    settled = _Operation(sessions.settled)
    send = _Operation(sessions.send)
    cancel = _Operation(sessions.cancel)
    fork = _Operation(sessions.fork)
    events = _Operation(sessions.events)
    stream_token = _Operation(sessions.stream_token)

    request = _Operation(requests.get)
    wait = _Operation(requests.wait)
    decide = _Operation(requests.decide)
    assign = _Operation(requests.assign)
    propose = _Operation(requests.propose)
    withdraw = _Operation(requests.withdraw)
    start = _Operation(requests.start)
    report = _Operation(requests.report)
    requests = _Operation(requests.find)

    def guard(
        self,
        agent: str,
        review: Review | None = None,
        *,
        tool: str | None = None,
        key: Key | None = None,
        hidden: Collection[str] = (),
        wait: float | None = None,
    ) -> Guard:
        """Decorate a function, sync or async, so that it runs only as the console allows.

        `key`, a format string or a function of the arguments, names the call. If it is made again,
        in any process, it gets the first result. `hidden` parameters (and `self`) are not sent to
        the console. After `wait` seconds the request is withdrawn. A call that is not allowed
        raises `Rejected`.
        """
        return Guard(self.transport, agent, review or Review(), tool, key, hidden, wait)


class Client(BaseClient):
    """The blocking client. One may be shared between threads."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.transport.close()


class AsyncClient(BaseClient):
    """The async client. It works on any event loop, and keeps connections inside `async with`."""

    async def __aenter__(self) -> Self:
        self.transport.open_async_pool()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.transport.close_async_pool()
