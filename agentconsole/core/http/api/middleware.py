"""Adjusts requests to the API and the probes, which pass through the same middleware as pages."""

from collections.abc import Awaitable, Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import async_only_middleware

from agentconsole.core.http.refusals import details, is_for_programs
from agentconsole.core.problems import Problem

Handler = Callable[[HttpRequest], Awaitable[HttpResponse]]


class _WrongMethod(Problem):
    status = 405
    title = "Wrong method"


@async_only_middleware
def serve_programs(get_response: Handler) -> Handler:
    """Answer a program under any host name, with no caching, and with problem details for a 405."""

    async def middleware(request: HttpRequest) -> HttpResponse:
        if not is_for_programs(request.path):
            return await get_response(request)
        _replace_unknown_host(request)
        response = await get_response(request)
        if response.status_code == 405 and "Allow" in response:
            problem = details(_WrongMethod(f"This address takes {response['Allow']}."))
            response.content = problem.content
            response["Content-Type"] = problem["Content-Type"]
            response["Content-Length"] = len(problem.content)
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def _replace_unknown_host(request: HttpRequest) -> None:
    """Replace a host name that is not allowed with our own.

    A probe or a program on the internal network does not use the public name. The name that it sent
    is replaced rather than allowed, so that no link is ever built from it.
    """
    try:
        request.get_host()
    except DisallowedHost:
        request.META["HTTP_HOST"] = settings.ALLOWED_HOSTS[0].lstrip(".")
