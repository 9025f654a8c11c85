"""What each role may do."""

from enum import Enum

from django.db import models


class Role(models.TextChoices):
    OPERATOR = "operator"
    SUPERVISOR = "supervisor"
    ADMIN = "admin"
    AUDITOR = "auditor"
    SERVICE = "service"


class Permission(Enum):
    """Each value completes "The auditor role may not ..."."""

    READ = "read every session and request"
    DECIDE = "decide requests"
    STEER = "write to, stop or take over sessions"
    START_SESSIONS = "start sessions"
    SUPERVISE = "run the queue"
    READ_INSIGHTS = "read the figures"
    READ_SETTINGS = "read the policy and the accounts"
    READ_AUDIT = "read the audit log"
    ADMINISTER = "manage people, policy and data"


_OPERATOR = {Permission.READ, Permission.DECIDE, Permission.STEER}
_SUPERVISOR = _OPERATOR | {
    Permission.START_SESSIONS,
    Permission.SUPERVISE,
    Permission.READ_INSIGHTS,
}

PERMISSIONS: dict[str, set[Permission]] = {
    Role.OPERATOR: _OPERATOR,
    Role.SUPERVISOR: _SUPERVISOR,
    Role.ADMIN: set(Permission),
    Role.AUDITOR: {
        Permission.READ,
        Permission.READ_INSIGHTS,
        Permission.READ_SETTINGS,
        Permission.READ_AUDIT,
    },
    # Without READ, a service reaches only the sessions that it started.
    Role.SERVICE: {Permission.START_SESSIONS, Permission.STEER},
}

DECIDING_ROLES = [role for role, may in PERMISSIONS.items() if Permission.DECIDE in may]
