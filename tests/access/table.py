"""Reads routes.txt."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

PEOPLE = ("operator", "supervisor", "admin", "auditor")
# `owner` is the service that started the session, and `stranger` is another service.
# `outsider` is a supervisor of another team than the one whose work the paths name.
CALLERS = ("nobody", *PEOPLE, "outsider", "owner", "stranger", "customer")
# What belongs to the team: the names in braces, its member and its outside agent.
_THE_TEAMS = re.compile(r'\{(?!invitation)\w+\}|operator2|"far"')
GROUPS = {
    "anyone": CALLERS,
    "people": PEOPLE,
    "deciders": ("operator", "supervisor", "admin"),
    "supervisors": ("supervisor", "admin"),
    "overseers": ("supervisor", "admin", "auditor"),
    "inspectors": ("admin", "auditor"),
    "services": ("owner", "stranger"),
} | {caller: (caller,) for caller in CALLERS}


@dataclass(frozen=True)
class Row:
    method: str
    path: str
    allowed: frozenset
    body: dict


def rows(names, *, of_gateways=False):
    """A gateway is served beside Django, so its rows are listed apart."""
    for line in Path(__file__).with_name("routes.txt").read_text().splitlines():
        if line and not line.startswith("#") and line.startswith("MCP") == of_gateways:
            filled = re.sub(r"\{(\w+)\}", lambda found: str(names[found[1]]), line)
            method, path, groups, *body = filled.split(maxsplit=3)
            allowed = frozenset(caller for group in groups.split("+") for caller in GROUPS[group])
            if "supervisor" in allowed and not _THE_TEAMS.search(line):
                allowed |= {"outsider"}
            yield Row(method, path, allowed, json.loads(body[0]) if body else {})
