"""Shows a `Problem`: as RFC 9457 to a program, as a page to a person, as a line to htmx."""

import logging
import sys
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from agentconsole.core import problems
from agentconsole.core.db import disk
from agentconsole.core.db.database import OUTAGES
from agentconsole.core.fields import storable
from agentconsole.core.http.api.bodies import render_json
from agentconsole.core.problems import Problem
from agentconsole.sdk.errors import SetupError

logger = logging.getLogger(__name__)

_PROBES = ("/healthz", "/readyz", "/metrics")


def is_for_programs(path: str) -> bool:
    return path in _PROBES or (path.startswith("/api/") and path != "/api/v1/docs")


def as_problem(error: BaseException) -> Problem | None:
    """Return the `Problem` for an error, or None if the error is a bug of ours."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, OUTAGES):
        disk.note_error(error)
        logger.warning("The database did not answer: %s", str(error).partition("\n")[0])
        return problems.Unavailable("The database is not answering. Try again in a moment.")
    if isinstance(error, SetupError):
        logger.error("%s", error)
        return problems.Unavailable(
            "The console is not set up rightly. Its log says how to fix it."
        )
    if isinstance(error, RequestDataTooBig):
        return problems.TooLarge("The body is larger than AGENTCONSOLE_MAX_BODY_BYTES allows.")
    return None


def details(problem: Problem) -> HttpResponse:
    body: dict[str, Any] = {
        **problem.extra,
        "type": "about:blank",
        "title": problem.title,
        "status": problem.status,
        "detail": problem.detail,
    }
    if isinstance(problem, problems.Invalid):
        body["errors"] = [{"field": e.field, "message": e.message} for e in problem.errors]
    headers = {"Content-Type": "application/problem+json"}
    if problem.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if problem.status in (429, 503):
        headers["Retry-After"] = "1"
    return HttpResponse(render_json(body), status=problem.status, headers=headers)


def refuse(request: HttpRequest, problem: Problem) -> HttpResponse:
    if is_for_programs(request.path):
        return details(problem)
    detail = storable(problem.detail)
    if "HX-Request" in request.headers:
        return HttpResponse(detail, "text/plain; charset=utf-8", problem.status)
    # Rendered without the request, so that it needs no database.
    context = {"title": problem.title, "status": problem.status, "detail": detail}
    return HttpResponse(render_to_string("problem.html", context), status=problem.status)


def refuse_error(request: HttpRequest, error: Exception) -> HttpResponse | None:
    problem = as_problem(error)
    return refuse(request, problem) if problem else None


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refuse_error(request, error)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, as_problem(exception) or Problem("The request could not be read."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, problems.Forbidden("You may not do this."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, problems.NotFound("There is nothing at this address."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = "This form is out of date or came from another site. Reload the page and try again."
    return refuse(request, problems.Forbidden(detail))


def server_error(request: HttpRequest) -> HttpResponse:
    """Answer an unhandled error.

    An outage inside a middleware also ends here, since `process_exception` never sees it.
    """
    error = sys.exception()
    problem = as_problem(error) if error else None
    return refuse(request, problem or _Fault("The server's log has the cause."))


class _Fault(Problem):
    status = 500
    title = "Something went wrong"
