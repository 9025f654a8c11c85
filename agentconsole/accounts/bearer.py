"""Finds out who calls the API."""

from inspect import iscoroutinefunction

from django.db import connection
from django.http import HttpRequest
from ninja.security import HttpBearer

from agentconsole.accounts.models import Person
from agentconsole.accounts.tokens import authenticate
from agentconsole.core.problems import Unauthenticated


class ApiRequest(HttpRequest):
    auth: Person


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Person | None:
        person = getattr(request, "auth", None) or authenticate(token.strip())
        if request.resolver_match and iscoroutinefunction(request.resolver_match.func):
            connection.close()  # a long poll must not keep it while it waits
        return person


def caller(request: ApiRequest) -> str | None:
    """Return a name for whoever sent this request, before its route has checked them."""
    if person := BearerToken()(request):
        request.auth = person
        return f"person.{person.pk}"
    return request.headers.get("Authorization")  # perhaps a customer's token


def authenticate_again(request: ApiRequest) -> Person:
    """Return the caller as they are now, for a request that has been waiting."""
    person = authenticate(request.headers["Authorization"].partition(" ")[2])
    if person is None:
        raise Unauthenticated("The token was revoked or expired while this request waited.")
    return person
