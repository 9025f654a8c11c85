"""Who is calling a gateway, and in which conversation."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError
from django.http.request import split_domain_port, validate_host

from agentconsole.accounts.access import require_agent
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.accounts.tokens import authenticate
from agentconsole.core import clock
from agentconsole.core.display.spelling import nearest
from agentconsole.core.http import rates
from agentconsole.core.problems import Forbidden, Invalid, NotFound, Unauthenticated
from agentconsole.runtime import jsontext
from agentconsole.sdk.context import Customer
from agentconsole.sdk.gateway import Gateway
from interventions.gateway.models import GatewayConversation
from sessions import registry
from sessions.actions.conversation import customer_columns
from sessions.log.append import new_log
from sessions.models import Mode, Session, title_from


@dataclass(frozen=True)
class Caller:
    gateway: Gateway
    service: Person
    token: str
    conversation: str
    customer: Customer | None

    @property
    def identity(self) -> list[object]:
        """Return what two calls must share, besides their tool and arguments, to be the same."""
        customer_id = self.customer.id if self.customer and not self.conversation else ""
        return [self.service.pk, self.gateway.name, self.conversation, customer_id]


def identify(name: str, headers: Mapping[str, str]) -> Caller:
    """Check a request to the gateway of this name. The headers' names are in lower case."""
    _check_origin(headers.get("origin"))
    scheme, _, token = headers.get("authorization", "").strip().partition(" ")
    service = admitted_service(token if scheme.lower() == "bearer" else "", name)
    if not rates.admits(str(service.user_id)):
        raise rates.too_many()
    visible = registry.agents_visible_to(service).values()
    gateways = {each.name: each for each in visible if isinstance(each, Gateway)}
    if name not in gateways:
        raise NotFound(f"There is no gateway {name[:100]!r}. {nearest(name, gateways, 'gateways')}")
    conversation = headers.get("x-conversation-id", "").strip()
    return Caller(gateways[name], service, token, conversation, _customer(headers))


def admitted_service(token: str, gateway: str) -> Person:
    service = authenticate(token)
    if service is None:
        raise Unauthenticated("Send a service's valid token, as Authorization: Bearer TOKEN.")
    if service.role != Role.SERVICE:  # an agent that held a person's token could approve its calls
        raise Forbidden(f"A gateway takes a service's token, and this one is {service.name}'s.")
    require_agent(service, gateway)
    return service


def session_for(caller: Caller) -> UUID:
    """Find or begin the conversation's session. Calls that name none share one for each day."""
    day = "" if caller.conversation else clock.now().date().isoformat()
    name = jsontext.digest([*caller.identity, day])
    known = GatewayConversation.objects.filter(name=name).values_list("session_id", flat=True)
    if session_id := known.first():
        return session_id
    title = caller.conversation or f"Calls from {caller.service.name} on {day}"
    session = Session(
        agent=caller.gateway.name,
        mode=Mode.GATEWAY,
        title=title_from(title),
        started_by=caller.service,
        **customer_columns(caller.customer),
    )
    try:
        with new_log(session):
            return GatewayConversation.objects.create(session=session, name=name).session_id
    except IntegrityError:  # a parallel call came first
        return known.get()


def _customer(headers: Mapping[str, str]) -> Customer | None:
    customer_id, name, url = (
        headers.get(f"x-customer-{part}", "").strip() for part in ("id", "name", "url")
    )
    if not customer_id:
        if name or url:
            raise Invalid.field("X-Customer-Id", "Send it too, since it identifies the customer.")
        return None
    customer = Customer(customer_id, unquote(name), url)
    customer_columns(customer)  # refuses one that cannot be stored
    return customer


def _check_origin(origin: str | None) -> None:
    """Refuse a page of another site, as the protocol requires. Programs send no origin."""
    if origin is None:
        return
    try:
        host, _ = split_domain_port(urlsplit(origin).netloc)
    except ValueError:
        host = ""
    if not (host and validate_host(host, settings.ALLOWED_HOSTS)):
        raise Forbidden("A page of another site may not call a gateway.")
