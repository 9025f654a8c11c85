"""Tells whether a pause's name matches anything. A misspelt one would hold nothing back."""

from contextlib import suppress

from agentconsole.accounts.models import Person
from agentconsole.audit.models import Entry
from agentconsole.core.display.spelling import closest
from agentconsole.sdk.errors import SetupError
from interventions.models import Pause
from interventions.policy import catalog
from sessions import registry

# Outside agents and the tools of MCP servers are known only from the calls that they have made.
_RECENT_ENTRIES = 5000


def mismatch(scope: str, name: str, *, by: Person) -> str:
    """Return a warning if no agent or tool that this person may see has this name."""
    name = name.strip()
    if scope not in (Pause.Scope.AGENT, Pause.Scope.TOOL) or not name:
        return ""
    known = _defined(by)
    if name not in known[scope]:
        for agent, tool in _recently_called(by):
            known[Pause.Scope.AGENT].add(agent)
            known[Pause.Scope.TOOL].add(tool)
    if name in known[scope]:
        return ""
    warning = f"No {scope} that is defined here, or was seen lately, is named {name[:200]!r}."
    other = Pause.Scope.TOOL if scope == Pause.Scope.AGENT else Pause.Scope.AGENT
    if name not in known[other] and (close := closest(name, known[scope])):
        return f"{warning} Did you mean {close!r}?"
    if close := closest(name, known[other]):
        return f"{warning} Did you mean the {other} {close!r}?"
    return warning


def _defined(by: Person) -> dict[str, set[str]]:
    agents, tools = set[str](), set[str]()
    with suppress(SetupError):
        agents = set(registry.agents_visible_to(by))
        tools = {tool.name for agent in agents for tool in catalog.tools_of(agent)}
    return {Pause.Scope.AGENT: agents, Pause.Scope.TOOL: tools}


def _recently_called(by: Person) -> list[tuple[str, str]]:
    newest = Entry.objects.order_by("-seq").values_list("seq", flat=True).first() or 0
    recent = Entry.objects.filter(seq__gt=newest - _RECENT_ENTRIES, session_id__isnull=False)
    pairs = recent.order_by().values_list("agent", "tool").distinct()
    return [(agent, tool) for agent, tool in pairs if by.visibility.includes_agent(agent)]
