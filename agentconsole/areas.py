"""Finds the routes that each area of the console exposes."""

import importlib
import importlib.util
from typing import Any

_AREAS = (
    "agentconsole.accounts",
    "agentconsole.audit",
    "sessions",
    "interventions.outside",
    "interventions",
    "interventions.policy",
    "interventions.insights",
    "interventions.webhooks",
    "interventions.retention",
)


def exposed(attribute: str, *modules: str) -> list[Any]:
    names = [f"{area}.{m}" for area in _AREAS if importlib.util.find_spec(area) for m in modules]
    found = [importlib.import_module(name) for name in names if importlib.util.find_spec(name)]
    return [getattr(module, attribute) for module in found if hasattr(module, attribute)]
