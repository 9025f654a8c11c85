"""Recognises a write that may repeat one whose result this session does not hold.

That is a write with an unknown outcome from an earlier turn, or one that ran in the session that
this one was forked from. Such a write always goes to a person.
"""

from decimal import Decimal, InvalidOperation
from typing import Any

from agentconsole.runtime import jsontext
from sessions.state.calls import Call


def key_of(call: Call, args: Any = None) -> str:
    """Return a key that is equal for two calls of a tool with equal arguments.

    Two steps have equal keys if they have the same name and branch.
    """
    about = call.branch if call.kind == "step" else _normalised(call.args if args is None else args)
    return jsontext.digest([call.kind, call.name, about])


def _normalised(value: Any) -> Any:
    """Write each number in one way, so that 40 and "40.00" are the same amount."""
    if isinstance(value, dict):
        return {key: _normalised(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_normalised(each) for each in value]
    try:
        return str(Decimal(str(value)).normalize())
    except (InvalidOperation, ArithmeticError):
        return value
