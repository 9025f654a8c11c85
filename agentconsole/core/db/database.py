"""Database work from an event loop, holding no connection in between."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, InternalError, OperationalError, connections

P = ParamSpec("P")
T = TypeVar("T")

# What Django raises while the database is away, restarting, or has ended our connection.
OUTAGES = (OperationalError, InterfaceError, InternalError)

_threads = ThreadPoolExecutor(4, "agentconsole-query")


async def query(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run blocking ORM code on one of a few threads, which all sockets and long polls share."""

    def run() -> T:
        try:
            return function(*args, **kwargs)
        finally:
            connections.close_all()

    return await asyncio.get_running_loop().run_in_executor(_threads, run)
