"""Keeps a person on the teams that their single sign-on groups give them."""

import logging
from collections.abc import Collection

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.accounts.teams.lookup import find_team
from agentconsole.core.problems import NotFound

logger = logging.getLogger(__name__)


def follow_groups(person: Person, team_names: Collection[str], *, by: str) -> None:
    """Put the person on these teams, and take them off the others that groups gave them.

    A membership that an admin made stays. Call this in a transaction.
    """
    by_admin = set(
        person.memberships.filter(from_groups=False).values_list("team__name", flat=True)
    )
    from_groups = set()
    for name in team_names:
        try:
            from_groups.add(find_team(name).name)
        except NotFound as missing:
            logger.warning("AGENTCONSOLE_OIDC_TEAMS is wrong. %s", missing.detail)
    people.update_person(person.name, teams=by_admin | from_groups, by=by)
    person.memberships.filter(team__name__in=from_groups - by_admin).update(from_groups=True)
