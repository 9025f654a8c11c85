import uuid
from datetime import datetime
from typing import Self
from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q
from pydantic import BaseModel

from agentconsole.accounts.models import Team, TeamAgent
from agentconsole.core import clock
from agentconsole.core.db import sql
from agentconsole.core.fields import ExactJsonField, LabelField
from agentconsole.runtime import jsontext
from sessions.models import Session

MAX_WEBHOOKS = 50


class Format(models.TextChoices):
    JSON = "json", "Signed JSON"
    SLACK = "slack", "Slack message"


class Topic(models.TextChoices):
    """The events that a webhook can be told of."""

    OPENED = "interrupt.opened", "A request opens"
    RESOLVED = "interrupt.resolved", "A request is resolved"
    FINISHED = "turn.finished", "A turn finishes"


class Webhook(models.Model):
    """A receiver of events.

    A removed one is blanked but never deleted, so that a decision that queues a delivery cannot
    fail on it.
    """

    label = LabelField()
    url = LabelField()  # Slack's is a credential, so only admins see more than the host
    format = models.CharField(max_length=10, choices=Format.choices, default=Format.JSON)
    events = ExactJsonField(default=list)
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    enabled = models.BooleanField(default=True)
    secret = models.CharField(max_length=60)
    old_secret = models.CharField(max_length=60, default="")
    old_secret_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=clock.now)
    removed_at = models.DateTimeField(null=True)

    @classmethod
    def covering(cls, session: Session) -> list[Self]:
        """Return the webhooks that are bound to this session's team, or to none."""
        its_team = f"SELECT team_id FROM {sql.table(TeamAgent)} WHERE name = %s"
        return sql.select(cls, f"team_id IS NULL OR team_id IN ({its_team})", session.owning_agent)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def signing_secrets(self) -> list[str]:
        overlaps = self.old_secret_until is not None and clock.now() < self.old_secret_until
        return [self.secret, self.old_secret] if overlaps else [self.secret]


class Attempt(BaseModel):
    at: datetime
    status: int | None = None  # None if no answer came
    detail: str = ""  # the start of the answer, or why there was none

    @property
    def succeeded(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


class Delivery(models.Model):
    """One message for one webhook, and the log of its attempts. A job sends it."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="deliveries")
    event = models.CharField(max_length=40)
    subject = LabelField()
    body = ExactJsonField()
    created_at = models.DateTimeField(default=clock.now, db_index=True)
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.PENDING)
    # when its job is due, while it is pending
    due_at = models.DateTimeField(null=True, default=clock.now)
    failures = models.PositiveSmallIntegerField(default=0)  # since it was last queued
    attempts = ExactJsonField(default=list)  # the latest, oldest first

    class Meta:
        indexes = (
            models.Index(
                fields=["webhook", "due_at"], name="delivery_due", condition=Q(due_at__isnull=False)
            ),
            models.Index(fields=["webhook", "-created_at", "-id"], name="delivery_newest"),
            models.Index(
                fields=["webhook", "-created_at", "-id"],
                name="delivery_failed",
                condition=Q(status="failed"),
            ),
        )

    @property
    def log(self) -> list[Attempt]:
        return [Attempt.model_validate(each) for each in self.attempts]

    @property
    def readable_body(self) -> str:
        return jsontext.dumps(self.body, indent=2)
