"""The queue's tab, search and filters, as they are kept in the URL."""

from typing import Any

from django.http import QueryDict

from agentconsole.accounts.models import Person
from agentconsole.core.fields import storable
from agentconsole.sdk.errors import SetupError
from interventions.inbox.queries.inbox import Filters
from interventions.models import PRIORITIES, Kind
from sessions import registry

STEP = 50

_MAX_SHOWN = 500
_LONGEST = 200
_TYPED = ("agent", "tool", "customer")
_CHOICES: dict[str, dict[str, str]] = {
    "priority": {each: each.capitalize() for each in PRIORITIES},
    "kind": {each.value: each.label.capitalize() for each in Kind},
}


def read_filters(query: QueryDict) -> Filters:
    """Read the filters from a query string.

    A value that no filter offers is dropped, so that an old link still opens.
    """
    given: dict[str, Any] = {name: _text(query, name) for name in _TYPED}
    for name, choices in (_CHOICES | {"tab": {"mine": "", "unassigned": ""}}).items():
        if query.get(name) in choices:
            given[name] = query[name]
    return Filters(search=_text(query, "q"), storm=whole_number(query, "storm"), **given)


def read_limit(query: QueryDict) -> int:
    return min(max(whole_number(query, "show") or STEP, STEP), _MAX_SHOWN)


def whole_number(sent: QueryDict, name: str) -> int | None:
    text = str(sent.get(name, "")).strip()
    return int(text) if text.isdecimal() and len(text) < 10 else None


def filter_controls(filters: Filters, query: QueryDict, person: Person) -> dict[str, Any]:
    """Return the context for `inbox/filters.html`."""
    chosen = {name: getattr(filters, name) for name in (*_CHOICES, *_TYPED, "storm")}
    return {
        "filters": filters,
        "selects": [(name, chosen[name], each.items()) for name, each in _CHOICES.items()],
        "text_filters": [(name, chosen[name]) for name in _TYPED],
        "active_filters": [
            (name, _CHOICES.get(name, {}).get(value, value), _without(query, name))
            for name, value in chosen.items()
            if value
        ],
        "known": known_names(person),
    }


def known_names(person: Person) -> dict[str, list[str]]:
    """Return the names of the agents and tools, for the filters to suggest.

    They are only suggestions, since an agent that runs elsewhere is not among them.
    """
    try:
        agents = registry.agents_visible_to(person)
    except SetupError:
        return {}
    tools = {name for agent in agents.values() for name in agent.fixed_tools}
    return {"agents": sorted(agents), "tools": sorted(tools)}


def _text(query: QueryDict, name: str) -> str:
    return storable(str(query.get(name, ""))).strip()[:_LONGEST]


def _without(query: QueryDict, name: str) -> str:
    rest = query.copy()
    rest.pop(name, None)
    return rest.urlencode()
