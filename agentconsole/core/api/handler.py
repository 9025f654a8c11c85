"""Serves programs with none of the middleware that pages need.

They have no cookies, forms or static files, each middleware would cost them two changes of
thread, and a load balancer's probe does not know the public host's name.
"""

from inspect import iscoroutinefunction
from typing import Any

from corsheaders.middleware import CorsMiddleware
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.urls import Resolver404, resolve

from agentconsole.core.problems import Problem
from agentconsole.core.refusals import details, refuse_error


class _WrongMethod(Problem):
    status = 405
    title = "Wrong method"


class ProgramHandler(ASGIHandler):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Django keeps a thread for each request until it ends. Long polls share one instead."""
        if b"wait=" in scope["query_string"] and _is_async_route(scope["path"]):
            await self.handle(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware = [refuse_error]
        views: Any = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]
        self._middleware_chain = CorsMiddleware(views)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        response: HttpResponseBase = await super().get_response_async(request)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = details(_WrongMethod(f"This address takes {allowed}."))
            response["Allow"] = allowed
        response.setdefault("Cache-Control", "no-store")
        response["X-Content-Type-Options"] = "nosniff"
        if isinstance(response, HttpResponse):
            response["Content-Length"] = len(response.content)
        return response


def _is_async_route(path: str) -> bool:
    try:
        return iscoroutinefunction(resolve(path).func)
    except Resolver404:
        return False
