"""What a gateway needs in order to find a conversation or a call again. The log has the rest."""

from django.db import models

from agentconsole.core import clock
from sessions.models import Session


class GatewayConversation(models.Model):
    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="+")
    name = models.CharField(max_length=24, unique=True)  # a digest


class GatewayCall(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="+", db_index=False)
    call_id = models.CharField(max_length=40)
    # Digests of the caller and the call: as it was sent, and with its defaults filled in. Both are
    # cleared once the same call counts as a new one.
    key = models.CharField(max_length=24, null=True, unique=True)  # noqa: DJ001
    filled_key = models.CharField(max_length=24, null=True, unique=True)  # noqa: DJ001
    created_at = models.DateTimeField(default=clock.now)
    effect = models.CharField(max_length=10, default="")  # empty until it starts
    was_asked = models.BooleanField(default=False)
    outcome = models.CharField(max_length=10, default="")
    finished_seq = models.PositiveIntegerField(null=True)
    finished_at = models.DateTimeField(null=True)
    answered_at = models.DateTimeField(null=True)  # when its result was first sent to a client

    class Meta:
        constraints = (models.UniqueConstraint(fields=["session", "call_id"], name="gateway_call"),)
