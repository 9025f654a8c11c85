"""Says why an `approver` condition bars a person, in words and with the values."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from django.utils.text import capfirst

from agentconsole.core.display.text import shortened
from agentconsole.runtime import masking
from interventions.policy import conditions
from interventions.policy.cases import Case
from interventions.policy.evaluation import ConditionFailed
from interventions.policy.numbers import comparable

_VARIABLES = ("args", "facts", "metadata", "customer", "records")
_MISSING = object()
_LONGEST_VALUE = 120
_OPERAND = r"""[a-z]+(?:\.\w+)+|-?[0-9]+(?:\.[0-9]+)?|true|false|"[^"\\]*"|'[^'\\]*'"""
_COMPARISON = re.compile(rf"\s*({_OPERAND})\s*(<=|>=|==|!=|<|>|\bin\b)\s*({_OPERAND})\s*")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!=", "in": "has"}
# What the person's attribute must be, if it stands on the left of the sign.
_NEEDS = {
    ">=": "to be at least",
    ">": "to be more than",
    "<=": "to be at most",
    "<": "to be less than",
    "==": "to be",
    "!=": "to be other than",
    "in": "to be one of",
    "has": "to include",
}


def explain(
    source: str,
    case: Case,
    person: Mapping[str, Any],
    secret: Collection[str],
    failure: ConditionFailed | None = None,
) -> str:
    """Word a condition that does not hold for a person, or that could not be evaluated.

    Comparisons that are joined by && and || become demands. Any other condition gets its values.
    """
    used = [name for name in _VARIABLES if conditions.paths(source, name)]
    values = {name: masking.mask_in_value(case.variable(name), case.args, secret) for name in used}
    values |= {"args": masking.mask_arguments(case.args, secret), "person": person}
    ways = [each.split("&&") for each in source.split("||")]
    own = (".".join(("person", *path)) for path in conditions.paths(source, "person"))
    lacks_attribute = any(_value(path, values) is _MISSING for path in own)
    is_simple = all(_demand(clause, values) for way in ways for clause in way)
    if is_simple and (lacks_attribute or not failure):
        unmet = [[each for each in way if not _holds(each, case, person)] for way in ways]
        demands = ", or ".join(" and ".join(_demand(e, values) for e in way) for way in unmet)
        stated = _stated(" && ".join(each for way in unmet for each in way), values, "person")
        return f"Approving this needs {demands}. {stated}"
    lead = f"{person['name']} does not meet the rule's condition on who may approve this."
    if failure:
        lead = f"The rule's condition on who may approve this could not be checked: {failure}."
    return f"{lead} {_stated(source, values, *used, 'person')}".strip()


def _holds(clause: str, case: Case, person: Mapping[str, Any]) -> bool:
    try:
        return case.holds(clause, person=comparable(person))
    except ConditionFailed:
        return False


def _demand(clause: str, values: Mapping[str, Any]) -> str:
    """Word a comparison of one of the person's attributes. Anything else gives no text."""
    if not (found := _COMPARISON.fullmatch(clause)):
        return ""
    left, sign, right = found.groups()
    if right.startswith("person."):
        left, sign, right = right, _MIRRORED[sign], left
    if not left.startswith("person.") or right.startswith("person."):
        return ""
    if right[0].isalpha() and "." in right:
        value = _value(right, values)
        if value is _MISSING:
            return ""
        right = f"{_written(value)} ({_noun(right)})"
    elif right[0] in "\"'":
        right = f"“{right[1:-1]}”"
    return f"the approver's {_words(left)} {_NEEDS[sign]} {right}"


def _stated(source: str, values: Mapping[str, Any], *variables: str) -> str:
    """Give the value of each field of these variables that a condition names."""
    name, said = values["person"]["name"], []
    for path in (".".join((v, *each)) for v in variables for each in conditions.paths(source, v)):
        value, is_own = _value(path, values), path.startswith("person.")
        if value is not _MISSING and value != []:
            subject = f"{name}'s {_words(path)}" if is_own else capfirst(_noun(path))
            said.append(
                f"{subject} {'are' if isinstance(value, list) else 'is'} {_written(value)}."
            )
        else:
            said.append(f"{name if is_own else 'The call'} has no {_words(path)}.")
    return " ".join(said)


def _value(path: str, values: Any) -> Any:
    for key in path.split("."):
        if not isinstance(values, Mapping) or key not in values:
            return _MISSING
        values = values[key]
    return values


def _words(path: str) -> str:
    return re.sub(r"[._]", " ", path.partition(".")[2])


def _noun(path: str) -> str:
    owner = {"customer": "customer's ", "metadata": "session's "}.get(path.partition(".")[0], "")
    return f"the {owner}{_words(path)}"


def _written(value: Any) -> str:
    if isinstance(value, list):
        return shortened(", ".join(map(_written, value)), _LONGEST_VALUE)
    return str(value).lower() if isinstance(value, bool) else shortened(str(value), _LONGEST_VALUE)
