"""Whose work a person may see. `Person.visibility` decides it, and this is its answer."""

from dataclasses import dataclass

from agentconsole.runtime import jsontext


@dataclass(frozen=True)
class Visibility:
    """A set of sessions, with their requests, storms, notices and files.

    People with equal values see the same things, so a value can be the key of what they share.
    """

    started_by: int | None = None  # only the sessions that the person with this id started
    hidden_agents: frozenset[str] = frozenset()  # nothing that belongs to one of these agents
    only_agents: frozenset[str] = frozenset()  # if there are any, only what belongs to them

    @property
    def is_everything(self) -> bool:
        return self == EVERYTHING

    @property
    def key(self) -> str:
        """Name this value for something that is stored, such as a cached figure."""
        agents = [sorted(self.hidden_agents), sorted(self.only_agents)]
        return jsontext.digest([self.started_by, *agents])

    def includes(self, owning_agent: str, started_by: int) -> bool:
        """Test one session. `sessions.models.visible_sessions` is the same test for a query."""
        return self.includes_agent(owning_agent) and self.started_by in (None, started_by)

    def includes_agent(self, name: str) -> bool:
        return name not in self.hidden_agents and (not self.only_agents or name in self.only_agents)


EVERYTHING = Visibility()
