"""The one check of a role's permission."""

from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Forbidden


def require(person: Person, permission: Permission) -> None:
    if not person.may(permission):
        raise Forbidden(f"The {person.role} role may not {permission.value}.")
