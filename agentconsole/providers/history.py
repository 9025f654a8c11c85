"""Makes what a session has stored acceptable to any vendor, whoever wrote it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import AssistantMessage, Message, Reply, ToolCall

NOTHING = "(empty)"
STARTS_AFRESH = "starts_afresh"  # in a reply's state: the reasoning before it was refused

_CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


def call_id(ours: str) -> str:
    return ours if _CALL_ID.fullmatch(ours) else f"call_{jsontext.digest(ours)}"


def tool_name(call: ToolCall) -> str:
    """Return a call's name in a form that vendors accept.

    A model can invent a name that its own vendor then refuses in the history.
    """
    return _NOT_IN_A_NAME.sub("_", call.name)[:64] or "unnamed"


def arguments_of(call: ToolCall) -> JsonObject | None:
    """Return a call's arguments, or None unless the model wrote a JSON object."""
    try:
        arguments = jsontext.loads_exactly(call.arguments)
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


def quoted_arguments(call: ToolCall) -> JsonObject:
    """Wrap broken arguments in a valid object.

    Servers parse the history's arguments, so broken ones would fail every later request.
    """
    return {"invalid_json": call.arguments} if call.arguments.strip() else {}


def arguments_text(call: ToolCall) -> str:
    """Return the model's own text if it is a JSON object, or else an object that quotes it."""
    is_valid = arguments_of(call) is not None
    return call.arguments if is_valid else jsontext.dumps(quoted_arguments(call))


def own_state(state: JsonObject | None, model: str) -> JsonObject:
    """Return the state only if this model wrote it. Signatures and reasoning go to no other."""
    return state if state and state.get("model") == model else {}


def with_valid_states(messages: Sequence[Message], model: str) -> list[tuple[Message, JsonObject]]:
    """Pair each message with the state that the model still accepts for it, which may be none."""
    states = [
        own_state(each.provider_state, model) if isinstance(each, AssistantMessage) else {}
        for each in messages
    ]
    valid_from = max((at for at, state in enumerate(states) if STARTS_AFRESH in state), default=0)
    return [(each, states[at] if at >= valid_from else {}) for at, each in enumerate(messages)]


def with_state(reply: Reply, added: JsonObject) -> Reply:
    state = {"model": reply.model, **(reply.provider_state or {}), **added}
    return replace(reply, provider_state=state)
