import secrets

from django.db import models

from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField


def new_stamp() -> str:
    return secrets.token_hex(8)


class PolicyVersion(models.Model):
    """All the rules as one save left them. Rows never change, and the highest is in force."""

    number = models.PositiveIntegerField(primary_key=True)
    # Names the row in caches: a restored backup or a rolled-back save reuses a number.
    stamp = models.CharField(max_length=16, unique=True, default=new_stamp)
    rules = ExactJsonField()
    saved_at = models.DateTimeField(default=clock.now)
    saved_by = LabelField()
    note = LabelField(default="")
