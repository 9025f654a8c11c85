"""The one check of a role's permission."""

from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Forbidden

# The audit log, the policy, webhooks and erasure cover all agents, and are not filtered.
_NEED_FULL_VISIBILITY = {Permission.READ_AUDIT, Permission.READ_SETTINGS, Permission.ADMINISTER}


def require(person: Person, permission: Permission) -> None:
    if not person.may(permission):
        raise Forbidden(f"The {person.role} role may not {permission.value}.")
    if permission in _NEED_FULL_VISIBILITY and not person.visibility.is_everything:
        raise Forbidden(f"Only someone who sees every agent's work may {permission.value}.")


def require_agent(person: Person, agent: str) -> None:
    """Refuse to start work under the name of an agent that this account may not use."""
    if person.visibility.includes_agent(agent):
        return
    if person.agents:
        raise Forbidden(
            f"The service {person.name} may not use the agent {agent[:128]!r}. It is bound to "
            f"{', '.join(person.agents)}."
        )
    raise Forbidden(f"The agent {agent[:128]!r} belongs to a team that {person.name} is not on.")
