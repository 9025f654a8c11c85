"""The HTTP API: every area's routes, behind a bearer token."""

from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.security import HttpBearer

from agentconsole.accounts import tokens
from agentconsole.accounts.models import Person
from agentconsole.areas import exposed
from agentconsole.core.api.bodies import ExactParser, ExactRenderer
from agentconsole.core.api.errors import answer_with_problem_details
from agentconsole.core.api.idempotency import idempotent


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Person | None:
        known = getattr(request, "auth", None)
        return known or tokens.authenticate(token)


def _caller(request: HttpRequest) -> str | None:
    if person := Token()(request):
        request.auth = person  # type: ignore[attr-defined]
        return f"person.{person.pk}"
    # A customer's token: its route checks it, and a 401 is never stored.
    return request.headers.get("Authorization")


api = NinjaAPI(
    title="agentconsole",
    version="1",
    urls_namespace="api",
    auth=Token(),
    parser=ExactParser(),
    renderer=ExactRenderer(),
)
answer_with_problem_details(api)
api.add_decorator(idempotent(_caller), mode="view")
for router in exposed("router", "api"):
    api.add_router("", router)
