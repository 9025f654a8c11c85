"""What an admin requires of every sign-in."""

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction

from agentconsole.accounts import logins
from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person, Requirement, SignInRule
from agentconsole.accounts.roles import Permission
from agentconsole.audit.chain import COMMAND_LINE, record
from agentconsole.core.problems import Conflict


def get_requirement(*, by: Person) -> Requirement:
    require(by, Permission.READ_SETTINGS)
    return SignInRule.current()


def lock_requirement() -> Requirement:
    """Return the requirement, and keep others from changing it until this transaction ends."""
    rows = SignInRule.objects.select_for_update()
    row, _ = rows.get_or_create(pk=1, defaults={"requirement": Requirement.NONE})
    return Requirement(row.requirement)


@transaction.atomic
def set_requirement(requirement: Requirement, *, by: Person | None) -> None:
    """Set the requirement, and sign out everyone who may have used a weaker method."""
    if by:
        require(by, Permission.ADMINISTER)
    before = lock_requirement()
    if requirement == before:
        return
    with_password = Person.objects.exclude(user__password__startswith=UNUSABLE_PASSWORD_PREFIX)
    if requirement == Requirement.SSO:
        _check_sso_works(by)
        logins.end_logins(with_password)
    elif requirement == Requirement.TOTP:
        logins.end_logins(with_password.exclude(pk__in=logins.people_with_totp()))
    SignInRule.objects.update_or_create(pk=1, defaults={"requirement": requirement})
    record(
        "sign_in.requirement_changed",
        by=by or COMMAND_LINE,
        subject=str(requirement.label),
        details={"before": {"requirement": before}, "after": {"requirement": requirement}},
    )


def _check_sso_works(by: Person | None) -> None:
    if settings.OIDC is None:
        raise Conflict("Single sign-on is not set up. Set AGENTCONSOLE_OIDC_ISSUER and restart.")
    if by and not logins.people_with_sso().filter(pk=by.pk).exists():
        raise Conflict("Sign in once with single sign-on first, so that you are not locked out.")
