"""Takes the HTTP requests under `/mcp/`, and checks who sends them."""

import asyncio
from typing import Any

from django.utils.module_loading import import_string

from agentconsole.core.db.database import query
from agentconsole.core.http import refusals
from agentconsole.core.http.api.long_polls import Application
from agentconsole.core.problems import Problem
from interventions.gateway import callers

_PREFIX = "/mcp/"
# It is loaded by name, since the SDK is an extra, and is slow to import.
_EXCHANGE = "interventions.gateway.protocol.Exchange"


def serve_gateways(others: Application) -> Application:
    async def application(scope: Any, receive: Any, send: Any) -> None:
        await (_serve if scope["path"].startswith(_PREFIX) else others)(scope, receive, send)

    return application


async def _serve(scope: Any, receive: Any, send: Any) -> None:
    name = scope["path"].removeprefix(_PREFIX).removesuffix("/")
    headers = {key.decode("latin-1"): _text(value) for key, value in scope["headers"]}
    try:
        caller = await query(callers.identify, name, headers)
    except Exception as error:
        if (problem := refusals.as_problem(error)) is None:
            raise
        await _refuse(problem, send)
    else:
        exchange = await asyncio.to_thread(import_string, _EXCHANGE)
        await exchange(caller)(scope, receive, send)


def _text(value: bytes) -> str:
    """Decode a header. Most clients send UTF-8, and JavaScript's `fetch` sends Latin-1."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


async def _refuse(problem: Problem, send: Any) -> None:
    response = refusals.details(problem)
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": problem.status, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
