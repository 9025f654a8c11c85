"""Refusals that an action raises. Pages, the API and commands each show them in their own way."""

from collections.abc import Sequence
from typing import Any

from agentconsole.sdk.errors import FieldError


class Problem(Exception):
    """A refusal with an HTTP status. `extra` becomes further members of the RFC 9457 answer."""

    status = 400
    title = "Bad request"

    def __init__(self, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extra = extra


class Unauthenticated(Problem):
    status = 401
    title = "Not signed in"


class Forbidden(Problem):
    status = 403
    title = "Not allowed"


class NotFound(Problem):
    status = 404
    title = "Not found"


class Conflict(Problem):
    status = 409
    title = "Too late"


class TooLarge(Problem):
    status = 413
    title = "Too large"


class Invalid(Problem):
    status = 422
    title = "Invalid"

    def __init__(self, errors: Sequence[FieldError]) -> None:
        super().__init__("; ".join(map(str, errors)))
        self.errors = tuple(errors)

    @classmethod
    def field(cls, name: str, message: str) -> "Invalid":
        return cls([FieldError((name,), message)])


class TooMany(Problem):
    status = 429
    title = "Too many requests"


class Unavailable(Problem):
    status = 503
    title = "A service is down"
