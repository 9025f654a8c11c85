"""Sets one person's teams, or the agents that one service may use. The caller audits it."""

from collections.abc import Collection

from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.accounts.teams.lookup import find_teams
from agentconsole.accounts.teams.names import clean_agent_names
from agentconsole.audit import chain
from agentconsole.core.problems import Invalid


def set_teams(person: Person, names: Collection[str]) -> None:
    """Replace a person's teams. This takes the audit chain's lock, so save other rows first."""
    if names:
        require_staff(person, "teams")
    chain.lock()
    person.teams.set(find_teams(names, "teams"))


def bind_to_agents(person: Person, names: Collection[str]) -> None:
    """Limit a service to these agents, or with none let it use any. This does not save it."""
    if names and person.role != Role.SERVICE:
        raise Invalid.field("agents", "Only a service is bound to agents. Put a person on a team.")
    person.agents = clean_agent_names(names) or None


def require_staff(person: Person, field: str) -> None:
    if person.role == Role.SERVICE:
        message = f"{person.name} is a service, which is on no team. Bind it to its agents instead."
        raise Invalid.field(field, message)
