"""Detects a model that keeps repeating the same steps."""

import json
from collections.abc import Sequence

from agentconsole.runtime import jsontext
from sessions.log.events import ProposedCall

_ROUNDS = 3
_LONGEST_CYCLE = 4

STEPS_TO_REMEMBER = _ROUNDS * _LONGEST_CYCLE


def signature(calls: Sequence[ProposedCall]) -> str:
    """Return a digest of a step's calls that ignores their order and JSON formatting."""
    return jsontext.digest(sorted(_call_signature(call) for call in calls))


def describe(signatures: Sequence[str]) -> str:
    """Say how the latest steps repeat themselves, or return "" if they do not."""
    for length in range(1, _LONGEST_CYCLE + 1):
        latest = list(signatures[-length * _ROUNDS :])
        if len(latest) == length * _ROUNDS and latest == latest[:length] * _ROUNDS:
            repeated = "the same step" if length == 1 else f"the same {length} steps"
            return f"The agent has taken {repeated} {_ROUNDS} times in a row."
    return ""


def _call_signature(call: ProposedCall) -> str:
    try:
        return jsontext.digest([call.tool, json.loads(call.arguments)])
    except (ValueError, RecursionError):
        return jsontext.digest([call.tool, call.arguments])
