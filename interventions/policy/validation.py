"""Parses and validates written rules. `catalog` checks that their agents and tools exist."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agentconsole.core.display.spelling import nearest
from agentconsole.core.fields import storable
from interventions.policy import conditions, names, variables
from interventions.policy.budgets.definition import Budget
from interventions.policy.mistakes import BadRules, Mistake
from interventions.policy.rules import Action, Rule

MAX_RULES = 500

_WAITING = (
    *("code", "reason", "priority", "skill", "comment_required", "not_starter"),
    *("deadline", "on_timeout", "escalate_to", "storm"),
)
KEYS_FOR: dict[Action, tuple[str, ...]] = {
    "allow": ("limit", "budget", "answer", "reason", "spot_check", "max_error", "second_opinion"),
    "ask": (*_WAITING, "approvals", "approver", "no_batch", "spot_check"),
    "hand_over": _WAITING,
    "deny": ("code", "reason"),
    "warn": ("reason",),
}
MATCHING_KEYS = ("name", "agent", "outside", "tool", "effect", "question", "when", "then", "shadow")


def parse_rules(written: Sequence[Any]) -> list[Rule]:
    """Parse written rules. Raises `BadRules` with every mistake, not just the first."""
    if len(written) > MAX_RULES:
        raise BadRules([Mistake(f"A policy holds at most {MAX_RULES} rules.")])
    rules: list[Rule] = []
    mistakes: list[Mistake] = []
    for position, keys in enumerate(written):
        if not isinstance(keys, dict):
            mistakes.append(Mistake("Must be a table of keys and values.", position=position))
            continue
        try:
            rule = Rule.read(keys)
        except ValidationError as error:
            found = list(dict(map(_explain, reversed(error.errors()))).items())[::-1]
        else:
            found = list(_contradictions(rule, rules))
            rules.append(rule)
        name = storable(str(keys.get("name") or "")[:100])
        mistakes += [Mistake(message, key, position, name) for key, message in found]
    if mistakes:
        raise BadRules(mistakes)
    return rules


def _explain(error: ErrorDetails) -> tuple[str, str]:
    key = storable(str(error["loc"][0]))[:100] if error["loc"] else ""
    if key == "budget" and len(error["loc"]) > 1:
        return key, _explain_budget(error)
    if key == "limit" and re.search(r"[$€£]", str(error["input"])):
        return key, "A limit counts calls. To cap an amount, give the rule a budget."
    return _explain_key(key, error, Rule.model_fields)


def _explain_budget(error: ErrorDetails) -> str:
    _, _, *inner = error["loc"]  # after the key comes the tag that says whether it is a list
    place = f"In budget {int(inner.pop(0)) + 1}, " if inner and isinstance(inner[0], int) else ""
    if error["type"] == "model_type":
        return 'Write it like { sum = "args.amount", max = 100, per = "30d", by = "customer" }.'
    key = storable(str(inner[0]))[:100] if inner else ""
    _, message = _explain_key(key, error, Budget.model_fields)
    return f"{place}{key}: {message}" if key else message


def _explain_key(key: str, error: ErrorDetails, known: Collection[str]) -> tuple[str, str]:
    match error["type"]:
        case "extra_forbidden":
            return key, f"There is no such key. {nearest(key, known, 'keys')}"
        case "missing" if key == "then":
            return key, "Required: allow, ask, hand_over, deny or warn."
        case "missing":
            return key, "Required."
        case "string_too_short" | "too_short":
            return key, "Must not be empty."
        case "string_type" if key in ("agent", "tool"):
            return key, "Must be a name in quotes, or a list of them."
        case "too_long":
            return key, f"Must list at most {error['ctx']['max_length']}."
        case "string_type":
            return key, "Must be one piece of text, in quotes."
        case "value_error":
            return key, str(error["ctx"]["error"])
    return key, error["msg"].replace("Input should", "Must") + "."


def _contradictions(rule: Rule, earlier: Sequence[Rule]) -> Iterator[tuple[str, str]]:
    if any(each.name == rule.name for each in earlier):
        yield "name", "Another rule has this name."
    written = rule.written()
    for key in written:
        if key not in (*MATCHING_KEYS, *KEYS_FOR[rule.then]):
            actions = " or ".join(each for each, keys in KEYS_FOR.items() if key in keys)
            yield key, f"Has no effect with then = {rule.then}. It goes with {actions}."
    if rule.tool and rule.question:
        yield "question", "A rule is about a tool or a question, not both."
    if rule.effect and rule.question:
        yield "effect", "A question has no effect. Only a tool has one."
    if rule.budget and (rule.question or names.listed(rule.effect) == ("read",)):
        yield "budget", "Only calls that make a change count towards a budget."
    if rule.second_opinion and (rule.question or names.listed(rule.effect) == ("read",)):
        yield "second_opinion", "Only a call that makes a change can wait for a second opinion."
    if variables.reads(rule.when, "records"):
        if rule.question:
            yield "when", "A question names no records. Only the arguments of a tool do."
        elif "allow" in (rule.then, rule.on_timeout):
            yield "when", conditions.RECORDS_ONLY_TIGHTEN
    if rule.then == "warn" and not rule.reason:
        yield "reason", "Say what the reviewer should check."
    if rule.outside and not rule.agent:
        yield "agent", "Name the outside agent."
    if rule.then == "allow" and rule.question and rule.answer is None:
        yield "answer", "A rule that allows a question must give its answer."
    if rule.answer is not None and not rule.question:
        yield "answer", "Only a question takes an answer."
    if rule.answer is not None and not _fits_toml(rule.answer):
        yield "answer", "Must not hold null, or a character that is not text."
    for key in ("spot_check", "max_error"):
        if key in written and rule.question:
            yield key, "Only a tool's writes are spot-checked, and not questions."
    if rule.on_timeout and not rule.deadline:
        yield "deadline", "Say when the time is up, like 15m."
    if rule.on_timeout == "allow" and (rule.question or rule.then == "hand_over"):
        yield "on_timeout", "Only a tool call can be allowed when the time is up."
    if rule.escalate_to and (not rule.deadline or rule.on_timeout not in (None, "escalate")):
        yield "escalate_to", "Goes with a deadline that escalates."
    if rule.question and rule.approvals > 1:
        yield "approvals", "One person answers a question."


def _fits_toml(value: Any) -> bool:
    if isinstance(value, dict):
        return _fits_toml([*value, *value.values()])
    if isinstance(value, list):
        return all(map(_fits_toml, value))
    return storable(value) == value if isinstance(value, str) else value is not None
