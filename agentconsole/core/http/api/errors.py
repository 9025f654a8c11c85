"""Answers every refusal of the API with problem details."""

from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, errors
from pydantic import BaseModel

from agentconsole.core import problems
from agentconsole.core.http import rates, refusals
from agentconsole.core.problems import Problem
from agentconsole.sdk.errors import FieldError

_MAX_ERRORS = 50


class FieldProblem(BaseModel):
    field: str
    message: str


class ProblemDetails(BaseModel):
    """A refusal, in the format of RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[FieldProblem] = []


def answer_with_problem_details(api: NinjaAPI) -> None:
    for kind in (Exception, Http404, errors.HttpError, errors.ValidationError):
        api.add_exception_handler(kind, _answer)


def _answer(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    assert isinstance(error, Exception)
    if problem := _translate(error):
        return refusals.details(problem)
    raise error


def _translate(error: BaseException) -> Problem | None:
    match error:
        case errors.ValidationError():
            found = error.errors[:_MAX_ERRORS]
            return problems.Invalid([FieldError(_path(each["loc"]), each["msg"]) for each in found])
        case errors.AuthenticationError():
            return problems.Unauthenticated("Send a valid token as `Authorization: Bearer TOKEN`.")
        case errors.Throttled():
            return rates.too_many()
        case errors.HttpError(__cause__=BaseException() as cause):  # the parser's refusal
            return _translate(cause)
        case Http404():
            return problems.NotFound("There is nothing at this address.")
    return refusals.as_problem(error)


def _path(location: tuple[str | int, ...]) -> tuple[str | int, ...]:
    """Drop where the field came from and, in a body, the name of the view's parameter."""
    return location[2:] or ("body",) if location[0] == "body" else location[1:]
