"""The HTTP API: every area's routes, behind a bearer token."""

import agentconsole.accounts.api
import agentconsole.accounts.teams.api
import agentconsole.audit.api
import interventions.api
import interventions.customer_chat.api
import interventions.insights.api
import interventions.outside.api
import interventions.policy.api
import interventions.policy.proposals.api
import interventions.policy.reasons.api
import interventions.quality.spot_checks.api
import interventions.retention.api
import interventions.webhooks.api
import sessions.api
from agentconsole.accounts.bearer import BearerToken, caller
from agentconsole.core.http.api.console import ConsoleApi
from agentconsole.core.http.api.idempotency import idempotent

api = ConsoleApi(auth=BearerToken())
_IN_PARTS = ("/api/v1/batches/", "/api/v1/erasures")
api.add_decorator(idempotent(caller, in_parts=_IN_PARTS), mode="view")

api.add_router("", sessions.api.router)
api.add_router("", interventions.api.router)
api.add_router("", interventions.outside.api.router)
api.add_router("", interventions.customer_chat.api.router)
api.add_router("", interventions.policy.api.router)
api.add_router("", interventions.quality.spot_checks.api.router)
api.add_router("", interventions.policy.proposals.api.router)
api.add_router("", interventions.policy.reasons.api.router)
api.add_router("", interventions.insights.api.router)
api.add_router("", interventions.webhooks.api.router)
api.add_router("", interventions.retention.api.router)
api.add_router("", agentconsole.accounts.api.router)
api.add_router("", agentconsole.accounts.teams.api.router)
api.add_router("", agentconsole.audit.api.router)
