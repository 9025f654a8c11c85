"""An agent's or a model's `settings`, which may have a section for each vendor."""

from collections.abc import Collection, Mapping
from typing import Any

from agentconsole.runtime.jsontext import JsonObject

_VENDORS = ("openai", "anthropic")


def settings_for(vendor: str, *layers: Mapping[str, Any]) -> JsonObject:
    """Merge the layers. Later ones win, and a vendor's section goes to that vendor alone."""
    merged: JsonObject = {}
    for layer in layers:
        merged |= {key: value for key, value in layer.items() if key not in _VENDORS}
        merged |= layer.get(vendor, {})
    return merged


def without(settings: Mapping[str, Any], names: Collection[str]) -> JsonObject:
    """Remove these settings, from the vendors' sections too."""
    return {
        key: without(value, names) if key in _VENDORS else value
        for key, value in settings.items()
        if key not in names
    }


def only(settings: Mapping[str, Any], names: Collection[str]) -> JsonObject:
    """Keep just these settings, in the vendors' sections too."""
    return {
        key: only(value, names) if key in _VENDORS else value
        for key, value in settings.items()
        if key in names or key in _VENDORS
    }
