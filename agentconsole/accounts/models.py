from functools import cached_property

from django.conf import settings
from django.db import models

from agentconsole.accounts.roles import PERMISSIONS, Permission, Role
from agentconsole.accounts.visibility import EVERYTHING, Visibility
from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField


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
    role_from_groups = models.BooleanField(default=False)  # single sign-on last set the role
    login_epoch = models.PositiveIntegerField(default=0)  # raising it ends all their logins

    objects = PersonManager()

    @property
    def name(self) -> str:
        return self.user.get_username()

    def may(self, permission: Permission) -> bool:
        return self.user.is_active and permission in PERMISSIONS.get(self.role, ())

    @cached_property
    def visibility(self) -> Visibility:
        """Return whose work this person may see. Every read and push for a person passes through
        here.

        The answer is fixed for this instance, so that it can be shared. Each HTTP request loads the
        person again, and a websocket is closed when their answer changes.
        """
        return EVERYTHING if self.may(Permission.READ) else Visibility(started_by=self.pk)


class TokenQuerySet(models.QuerySet["Token"]):
    def live(self) -> "TokenQuerySet":
        unexpired = models.Q(expires_at=None) | models.Q(expires_at__gt=clock.now())
        return self.filter(unexpired, revoked_at=None, person__user__is_active=True)


class Token(models.Model):
    """An API token. Only its hash is kept, and enough of its start to recognise it."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="tokens")
    label = LabelField(default="")
    prefix = models.CharField(max_length=12)
    hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = TokenQuerySet.as_manager()

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= clock.now() else "active"


class Invitation(models.Model):
    """A link, good for one use, with which a person chooses a password."""

    person = models.OneToOneField(Person, models.CASCADE, related_name="invitation")
    hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class Requirement(models.TextChoices):
    NONE = "none", "A password is enough"
    TOTP = "totp", "A password needs a code from an authenticator app"
    SSO = "sso", "Single sign-on only"


class SignInRule(models.Model):
    """At most one row: what an admin requires of every sign-in."""

    requirement = models.CharField(max_length=10, choices=Requirement.choices)

    @classmethod
    def current(cls) -> Requirement:
        row = cls.objects.first()
        return Requirement(row.requirement) if row else Requirement.NONE


class CachedValue(models.Model):
    """The table of Django's database cache, as a model so that migrating creates it."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
