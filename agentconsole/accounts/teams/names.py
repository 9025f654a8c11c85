"""Checks the names of teams and of their agents.

An agent that runs elsewhere is not registered, and must be put in its team before its first call.
So a name that matches no agent is accepted, with a warning.
"""

import unicodedata
from collections.abc import Callable, Iterable

from agentconsole.audit.search import values_of
from agentconsole.core.display.spelling import closest
from agentconsole.core.fields import storable
from agentconsole.core.problems import Invalid

MAX_TEAM_NAME_CHARS = 60
MAX_AGENT_NAME_CHARS = 128

# Layers above add functions that name the agents that they know.
agent_sources: list[Callable[[], Iterable[str]]] = []


def team_key(name: str) -> str:
    """Return the form in which two spellings of one team's name are equal."""
    return " ".join(unicodedata.normalize("NFKC", storable(name)).casefold().split())


def clean_team_name(name: str) -> str:
    name = " ".join(name.split())
    if not any(map(str.isalnum, name)) or len(name) > MAX_TEAM_NAME_CHARS:
        message = f"Use up to {MAX_TEAM_NAME_CHARS} characters, with at least one letter or digit."
        raise Invalid.field("name", message)
    if not name.isprintable():
        raise Invalid.field("name", "This has an invisible character in it. Type it again.")
    return name


def clean_agent_names(names: Iterable[str]) -> list[str]:
    """Refuse a blank name. Dropping it could leave a service bound to nothing, and so to all."""
    cleaned = sorted({name.strip() for name in names})
    for name in cleaned:
        if not 0 < len(name) <= MAX_AGENT_NAME_CHARS:
            message = f"An agent's name has 1 to {MAX_AGENT_NAME_CHARS} characters."
            raise Invalid.field("agents", message)
        if any(unicodedata.category(each).startswith("C") for each in name):
            raise Invalid.field("agents", f"{name!r} has an invisible character in it.")
    return cleaned


def known_agents() -> set[str]:
    """Return the registered agents, and those that have made a call from elsewhere."""
    return {*values_of("agent"), *(name for source in agent_sources for name in source())}


def unknown_agents(names: Iterable[str]) -> dict[str, str]:
    """Return a warning for each of these names that matches no agent."""
    wanted = list(names)
    known = known_agents() if wanted else set()
    return {name: _warning(name, known) for name in wanted if name not in known}


def _warning(name: str, known: set[str]) -> str:
    close = closest(name, known)
    hint = f"Did you mean {close!r}?" if close else "Check the spelling, unless it is a new one."
    return f"No agent named {name!r} is registered or has made a call. {hint}"
