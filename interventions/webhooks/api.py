from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Router, Status
from pydantic import BaseModel, Field, field_validator

from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.models import Team
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from interventions.webhooks import changes, lookup
from interventions.webhooks.models import Attempt, Delivery, Format, Topic, Webhook

router = Router(tags=["webhooks"])


class NewWebhook(Input):
    url: str
    label: str = ""
    format: Format = Format.JSON
    events: list[Topic] = list(Topic)
    team: str | None = Field(None, description="Send only the events of this team's agents.")


class WebhookChange(Input):
    url: str | None = None
    label: str | None = None
    events: list[Topic] | None = None
    enabled: bool | None = None
    team: str | None = Field(None, description="Null sends every agent's events again.")

    @field_validator("team")
    @classmethod
    def _null_unbinds(cls, team: str | None) -> str:
        return team or ""


class WebhookOut(BaseModel, from_attributes=True):
    """A webhook. Its URL can be a credential, so only the host is given."""

    id: int
    label: str
    host: str
    format: Format
    events: list[Topic]
    enabled: bool
    created_at: datetime
    team: str | None

    @field_validator("team", mode="before")
    @classmethod
    def _by_name(cls, team: Team | str | None) -> str | None:
        return team.name if isinstance(team, Team) else team


class WebhookWithSecret(WebhookOut):
    secret: str


class DeliveryOut(BaseModel):
    id: UUID
    event: str
    session: UUID | None
    status: Delivery.Status
    created_at: datetime
    next_attempt_at: datetime | None
    attempts: list[Attempt]
    body: dict[str, Any]


@router.get("webhooks", response=Page[WebhookOut])
def list_webhooks(request: ApiRequest, cursor: str | None = None) -> Page[WebhookOut]:
    return paginate(lookup.list_webhooks(by=request.auth), cursor, WebhookOut.model_validate)


@router.post("webhooks", response={201: WebhookWithSecret})
def add_webhook(request: ApiRequest, body: NewWebhook) -> Status[Webhook]:
    return Status(201, changes.add_webhook(by=request.auth, **dict(body)))


@router.get("webhooks/{id}", response=WebhookOut)
def get_webhook(request: ApiRequest, id: int) -> Webhook:
    return lookup.get_webhook(id, by=request.auth)


@router.patch("webhooks/{id}", response=WebhookOut)
def change_webhook(request: ApiRequest, id: int, body: WebhookChange) -> Webhook:
    return changes.change_webhook(id, by=request.auth, **dict(body))


@router.delete("webhooks/{id}", response={204: None})
def remove_webhook(request: ApiRequest, id: int) -> Status[None]:
    changes.remove_webhook(id, by=request.auth)
    return Status(204, None)


@router.post("webhooks/{id}/secret", response=WebhookWithSecret)
def rotate_secret(request: ApiRequest, id: int) -> Webhook:
    """Make a new secret. The old one also signs for another 24 hours."""
    return changes.rotate_secret(id, by=request.auth)


@router.post("webhooks/{id}/test", response={202: DeliveryOut})
def send_test(request: ApiRequest, id: int) -> Status[DeliveryOut]:
    return Status(202, _shown(changes.send_test(id, by=request.auth)))


@router.get("webhooks/{id}/deliveries", response=Page[DeliveryOut])
def list_deliveries(
    request: ApiRequest, id: int, status: Delivery.Status | None = None, cursor: str | None = None
) -> Page[DeliveryOut]:
    deliveries = lookup.list_deliveries(id, by=request.auth, status=status or "")
    return paginate(deliveries, cursor, _shown)


@router.post("webhooks/{id}/deliveries/{delivery_id}/again", response={202: DeliveryOut})
def send_again(request: ApiRequest, id: int, delivery_id: UUID) -> Status[DeliveryOut]:
    return Status(202, _shown(changes.send_again(id, delivery_id, by=request.auth)))


def _shown(delivery: Delivery) -> DeliveryOut:
    return DeliveryOut(
        id=delivery.id,
        event=delivery.event,
        session=delivery.session_id,
        status=Delivery.Status(delivery.status),
        created_at=delivery.created_at,
        next_attempt_at=delivery.due_at,
        attempts=delivery.log,
        body=delivery.body,
    )
