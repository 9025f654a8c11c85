"""Lets long polls share one thread. Django otherwise keeps a thread for each until it ends."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from inspect import iscoroutinefunction
from typing import Any

from asgiref.sync import ThreadSensitiveContext
from django.conf import settings
from django.urls import Resolver404, resolve
from django.utils.module_loading import import_string

Application = Callable[[Any, Any, Any], Awaitable[None]]


def share_a_thread(handler: Application) -> Application:
    """Wrap Django's handler so that the blocking parts of all long polls run on one thread.

    A middleware that cannot run asynchronously would block that thread for a whole poll. If the
    settings name one, each poll keeps a thread of its own.
    """
    if not all(getattr(import_string(m), "async_capable", False) for m in settings.MIDDLEWARE):
        return handler
    thread = ThreadPoolExecutor(1, "agentconsole-long-polls")

    async def application(scope: Any, receive: Any, send: Any) -> None:
        if _is_long_poll(scope):
            async with ThreadSensitiveContext(executor=thread):
                await handler(scope, receive, send)
        else:
            await handler(scope, receive, send)

    return application


def _is_long_poll(scope: Any) -> bool:
    try:
        return b"wait=" in scope["query_string"] and iscoroutinefunction(
            resolve(scope["path"]).func
        )
    except Resolver404:
        return False
