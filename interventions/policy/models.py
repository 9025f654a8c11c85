import secrets

from django.db import models

from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField


def new_stamp() -> str:
    return secrets.token_hex(8)


class PolicyVersion(models.Model):
    """One saved version of all the rules. Rows never change, and the highest number is in force."""

    number = models.PositiveIntegerField(primary_key=True)
    # The cache key of this row. The number cannot be the key, since a restored backup or a
    # rolled-back save reuses it.
    stamp = models.CharField(max_length=16, unique=True, default=new_stamp)
    rules = ExactJsonField()
    saved_at = models.DateTimeField(default=clock.now)
    saved_by = LabelField()
    note = LabelField(default="")
