"""The agents that this process knows, by name."""

import importlib
import importlib.util
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType

from django.conf import settings

from agentconsole.accounts.models import Person
from agentconsole.core.display.spelling import nearest
from agentconsole.sdk.agent import Agent, OutsideAgent
from agentconsole.sdk.errors import SetupError

_agents: dict[str, Agent] = {}
_outside_agents: dict[str, OutsideAgent] = {}
_loaded = False
_loading = threading.RLock()


def agents() -> dict[str, Agent]:
    """Return all agents by name, and load the configured modules on first use.

    Raises `SetupError`, with a message that says how to fix it.
    """
    global _loaded
    with _loading:
        if not _loaded:
            for source in filter(None, map(str.strip, settings.CONFIG.agents.split(","))):
                _register_module(source)
            _loaded = True
    return _agents


def names_if_loadable() -> list[str]:
    """Return the agents' names, or none if their modules fail to load."""
    try:
        return list(agents())
    except SetupError:
        return []


def outside_agents() -> dict[str, OutsideAgent]:
    """Return by name the agents that the modules describe, but that run elsewhere."""
    agents()
    return _outside_agents


def agents_visible_to(person: Person) -> dict[str, Agent]:
    return {name: each for name, each in agents().items() if person.visibility.includes_agent(name)}


def find(name: str) -> Agent:
    """Return the agent of this name. Raises `LookupError`, which suggests the known names."""
    if agent := agents().get(name):
        return agent
    raise LookupError(explain_missing(name))


def explain_missing(name: str, to: Person | None = None) -> str:
    """Say that there is no such agent, and offer only those that the person may see."""
    known = agents_visible_to(to) if to else agents()
    if not agents():
        return "No agents are registered. Set AGENTCONSOLE_AGENTS or pass --agents."
    return f"There is no agent named {name[:100]!r}. {nearest(name, known, 'agents')}"


def register(agent: Agent | OutsideAgent) -> None:
    """Add an agent and its sub-agents, in place of any with the same names."""
    if isinstance(agent, OutsideAgent):
        _outside_agents[agent.name] = agent
        return
    for each in _with_sub_agents(agent):
        _agents[each.name] = each


def unregister(name: str) -> None:
    _agents.pop(name, None)
    _outside_agents.pop(name, None)


def _register_module(source: str) -> None:
    defined = vars(_import(source)).values()
    found = [each for each in defined if isinstance(each, Agent)]
    outside = [each for each in defined if isinstance(each, OutsideAgent)]
    if not (found or outside):
        raise SetupError(f"{source} defines no agent. Assign an Agent(...) at its top level.")
    hosted = [each for top in found for each in _with_sub_agents(top)]
    every: list[Agent | OutsideAgent] = [*hosted, *outside]
    for agent in every:
        if (_agents.get(agent.name) or _outside_agents.get(agent.name) or agent) is not agent:
            raise SetupError(f"Two agents are named {agent.name!r}, one in {source}. Rename one.")
        if isinstance(agent, Agent):
            _agents[agent.name] = agent
        else:
            _outside_agents[agent.name] = agent


def _with_sub_agents(agent: Agent) -> list[Agent]:
    return [agent, *(each for child in agent.sub_agents for each in _with_sub_agents(child))]


def _import(source: str) -> ModuleType:
    if source.endswith(".py") and not Path(source).expanduser().is_file():
        raise SetupError(f"The agents file {Path(source).resolve()} does not exist.")
    try:
        if source.endswith(".py"):
            return _import_file(Path(source).expanduser().resolve())
        _search_in(Path.cwd())
        return importlib.import_module(source)
    except Exception as error:
        raise SetupError(f"The agents in {source} did not load. {_explain(error)}") from error


def _import_file(path: Path) -> ModuleType:
    """Import a file, under its own module name if that is free.

    The name matters, because stored values refer to their classes by module.
    """
    _search_in(path.parent)
    spec = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if spec and spec.origin and Path(spec.origin).resolve() == path:
        return importlib.import_module(path.stem)
    name = f"agentconsole_agents_{path.stem}"
    if name in sys.modules and sys.modules[name].__file__ != str(path):
        name += f"_{path.parent.name}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _search_in(folder: Path) -> None:
    # Add it last, so that a user's `sessions.py` or `redis.py` cannot shadow ours.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _explain(error: Exception) -> str:
    ours = tuple(str(Path(m.__file__ or "").parent) for m in _our_packages())
    theirs = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", *ours))
    ]
    place = f"{theirs[-1].filename}, line {theirs[-1].lineno}: " if theirs else ""
    kind = "" if isinstance(error, SetupError) else f"{type(error).__name__}: "
    return f"{place}{kind}{error}"


def _our_packages() -> list[ModuleType]:
    return [importlib, sys.modules["agentconsole"], sys.modules["sessions"]]
