"""Shares a worker's slots between agents, so that one agent's hung calls cannot take them all.

An agent may hold a multiple of the slots that are free. So each agent that fills up leaves a part
of the rest to the others, however many agents there are, and no slots are set aside by name.
"""

from collections import Counter
from collections.abc import Iterable

# The multiples. With 256 slots, an agent stops at 205, or at 228 for sessions that were decided.
_PER_FREE_SLOT = 4
_PER_FREE_SLOT_IF_DECIDED = 8


def is_crowded(capacity: int, used: int) -> bool:
    """Return False while so few slots are used that any session may have one."""
    return used * 2 >= capacity


class Slots:
    """The use of a worker's slots at one moment."""

    def __init__(self, capacity: int, agents: Iterable[str | None], *, is_shared: bool) -> None:
        """`agents` has one entry for each run, which is None until the run has read its session.

        `is_shared` says that the worker has more than one agent.
        """
        counts = Counter(agents)
        self.free = capacity - counts.total()
        self.by_agent = {agent: count for agent, count in counts.items() if agent is not None}
        self._unknown = counts[None]
        self._is_shared = is_shared

    def admits(self, agent: str, *, is_decided: bool = False) -> bool:
        used = self.by_agent.get(agent, 0) + self._unknown
        if self.free == 1 and self._is_shared:
            return used == 0
        return used < self.free * (_PER_FREE_SLOT_IF_DECIDED if is_decided else _PER_FREE_SLOT)

    def full_agents(self, *, is_decided: bool = False) -> list[str]:
        return [agent for agent in self.by_agent if not self.admits(agent, is_decided=is_decided)]

    def take(self, agent: str) -> None:
        self.by_agent[agent] = self.by_agent.get(agent, 0) + 1
        self.free -= 1
