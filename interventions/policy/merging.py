"""Merges a draft of the rules with the versions that were saved after it was begun."""

from collections.abc import Mapping, Sequence

from agentconsole.core.merging import ABSENT, Merge
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions.policy.files import toml
from interventions.policy.mistakes import BadRules
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules

_ByName = dict[str, JsonObject]


def merge_rules(
    merge: Merge,
    base: Sequence[Rule],
    mine: Sequence[Rule],
    theirs: Sequence[Rule],
    renamed: Mapping[str, str] | None = None,
) -> list[Rule]:
    """Return the rules with both sides' changes. Raises `Clashed` or `BadRules`.

    `renamed` gives the old name for a new one, where the editor knows of a rename.
    """
    if list(base) == list(theirs):
        return list(mine)
    before = {rule.name: rule.written() for rule in base}
    own, other = (_by_old_name(side, before, renamed or {}) for side in (mine, theirs))
    merged = []
    for name in own | other:
        was, typed, stored = (side.get(name, ABSENT) for side in (before, own, other))
        if _can_combine(was, typed, stored):
            merged.append(merge.members(name, was, typed, stored, toml))
        else:
            merged.append(merge.value(f"The rule {name}", was, typed, stored, _as_lines))
    merge.finish()
    return parse_rules([each for each in merged if each is not ABSENT])


def _by_old_name(rules: Sequence[Rule], before: _ByName, renamed: Mapping[str, str]) -> _ByName:
    """Key each rule by its name in `before`. One that differs only in its name was renamed."""
    names = {rule.name for rule in rules}
    gone = {name: _fingerprint(keys) for name, keys in before.items() if name not in names}
    found = {}
    for rule in rules:
        written, name = rule.written(), rule.name
        if name not in before:
            own = _fingerprint(written)
            alike = (old for old, keys in gone.items() if keys == own or renamed.get(name) == old)
            gone.pop(name := next(alike, name), None)
        found[name] = written
    return found


def _fingerprint(written: JsonObject) -> str:
    return jsontext.digest(written | {"name": ""})


def _can_combine(base: JsonObject, mine: JsonObject, theirs: JsonObject) -> bool:
    """Return True if two edits of one rule may be merged key by key.

    Two edits of a rule that allows are never combined. One person's wider `tool` and another's
    higher amount would let calls through that neither of them had in mind.
    """
    sides = (base, mine, theirs)
    if any(side is ABSENT for side in sides) or base in (mine, theirs):
        return False
    if any(side["then"] != base["then"] for side in sides):
        return False
    if any("allow" in (side["then"], side.get("on_timeout")) for side in sides):
        return False
    try:
        parse_rules([Merge().members("", base, mine, theirs)])
    except BadRules:
        return False
    return True


def _as_lines(written: JsonObject) -> str:
    return "\n".join(f"{key} = {toml(value)}" for key, value in written.items())
