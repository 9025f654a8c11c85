"""Compares two sets of rules. Rules are paired by name, and their order is ignored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agentconsole.runtime.jsontext import JsonObject
from interventions.policy.files import toml
from interventions.policy.rules import Rule


@dataclass(frozen=True)
class KeyChange:
    key: str
    before: str | None  # as TOML
    after: str | None


@dataclass(frozen=True)
class RuleChange:
    name: str
    kind: Literal["added", "changed", "removed"]
    keys: tuple[KeyChange, ...]


def compare(before: Sequence[Rule], after: Sequence[Rule]) -> list[RuleChange]:
    old, new = _by_name(before), _by_name(after)
    changes = []
    for name in new | old:
        was, now = old.get(name, {}), new.get(name, {})
        keys = tuple(
            KeyChange(key, was.get(key), now.get(key))
            for key in Rule.model_fields
            if key != "name" and was.get(key) != now.get(key)
        )
        if keys:
            changes.append(
                RuleChange(name, "changed" if was and now else "added" if now else "removed", keys)
            )
    return changes


def sum_up(changes: Sequence[RuleChange]) -> str:
    """Return a one-line summary, such as "Added small-refunds; removed old-limit"."""
    parts = []
    for kind in ("added", "changed", "removed"):
        if names := [change.name for change in changes if change.kind == kind]:
            parts.append(f"{kind} {', '.join(names) if len(names) < 4 else f'{len(names)} rules'}")
    sentence = "; ".join(parts) or "no change"
    return sentence[0].upper() + sentence[1:]


def for_audit(changes: Sequence[RuleChange]) -> JsonObject:
    return {
        "rules": [change.name for change in changes],
        "changes": [
            {"rule": change.name, "key": each.key, "before": each.before, "after": each.after}
            for change in changes
            for each in change.keys
        ],
    }


def _by_name(rules: Sequence[Rule]) -> dict[str, dict[str, str]]:
    return {rule.name: {k: toml(v) for k, v in rule.written().items()} for rule in rules}
