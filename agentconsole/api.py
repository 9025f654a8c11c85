"""The HTTP API: every area's routes, behind a bearer token."""

from agentconsole.accounts.bearer import BearerToken, caller
from agentconsole.areas import exposed
from agentconsole.core.api.console import ConsoleApi
from agentconsole.core.api.idempotency import idempotent

api = ConsoleApi(auth=BearerToken())
api.add_decorator(idempotent(caller), mode="view")
for router in exposed("router", "api"):
    api.add_router("", router)
