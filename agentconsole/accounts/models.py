from django.conf import settings
from django.db import models

from agentconsole.accounts.roles import PERMISSIONS, Permission, Role
from agentconsole.core.fields import ExactJsonField


class PersonManager(models.Manager["Person"]):
    def get_queryset(self) -> models.QuerySet["Person"]:
        return super().get_queryset().select_related("user")


class Person(models.Model):
    """The console's profile of a user, who may be a program."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="console_person"
    )
    role = models.CharField(max_length=20, choices=Role.choices)
    skills = ExactJsonField(default=list)
    attributes = ExactJsonField(default=dict)
    capacity = models.PositiveIntegerField(default=5)

    objects = PersonManager()

    @property
    def name(self) -> str:
        return self.user.get_username()

    def may(self, permission: Permission) -> bool:
        return self.user.is_active and permission in PERMISSIONS.get(self.role, ())
