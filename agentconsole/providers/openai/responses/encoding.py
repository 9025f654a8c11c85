"""Encodes a request as Responses input items.

Each request holds the whole history, so nothing on the server can expire during a wait.
"""

from collections.abc import Iterator, Sequence

from agentconsole.providers import history, images
from agentconsole.providers.openai.dialect import Dialect
from agentconsole.providers.openai.responses.settings import translated
from agentconsole.providers.schemas import offered_schema
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import (
    AssistantMessage,
    ModelRequest,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

_ENCRYPTED_REASONING = "reasoning.encrypted_content"


def encode_request(
    request: ModelRequest, settings: JsonObject, model: str, dialect: Dialect
) -> JsonObject:
    body = translated(settings)
    body["store"] = body.get("store") or False  # left out, it would mean true
    include = body.get("include", [])
    if dialect.encrypts_reasoning and include is not None and _ENCRYPTED_REASONING not in include:
        body["include"] = [*include, _ENCRYPTED_REASONING]
    return body | {
        "input": list(_items(request, model)) or [{"role": "user", "content": history.NOTHING}],
        "tools": [_tool(each) for each in request.tools],
    }


def _tool(tool: ToolSpec) -> JsonObject:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": offered_schema(tool),
        "strict": False,  # left out, the server may make every optional argument required
    }


def _items(request: ModelRequest, model: str) -> Iterator[JsonObject]:
    # Not the `instructions` field, which newer models read last, outside the cached prefix.
    if request.instructions.strip():
        yield {"role": "system", "content": request.instructions}
    for message, state in history.with_valid_states(request.messages, model):
        match message:
            case UserMessage():
                yield {"role": "user", "content": _user_content(message)}
            case AssistantMessage():
                yield from _assistant_items(message, state.get("items", ()))
            case ToolResult():
                call_id = history.call_id(message.call_id)
                yield {"type": "function_call_output", "call_id": call_id, "output": message.text}


def _user_content(message: UserMessage) -> str | list[JsonObject]:
    text, attached = images.text_and_images(message)
    if not attached:
        return text
    parts = [{"type": "input_image", "image_url": each.url, "detail": "auto"} for each in attached]
    return [{"type": "input_text", "text": text}, *parts] if text.strip() else parts


def _assistant_items(message: AssistantMessage, layout: Sequence[JsonObject]) -> list[JsonObject]:
    """Rebuild a reply's items in their original order.

    The layout has the reasoning items as they came, and the places of the text and calls.
    """
    calls = [_call(each) for each in message.calls]
    items: list[JsonObject] = []
    for slot in layout or [{"type": "message", "start": 0, "end": None}]:
        if slot["type"] == "reasoning":
            items.append(slot)
        elif slot["type"] == "function_call" and calls:
            items.append(calls.pop(0) | slot)
        elif slot["type"] == "message" and (text := message.text[slot["start"] : slot["end"]]):
            items.append(_message(text, slot))
    items += calls
    while items and items[-1]["type"] == "reasoning":  # it is refused without the item it led to
        items.pop()
    return items


def _message(text: str, slot: JsonObject) -> JsonObject:
    item: JsonObject = {"type": "message", "role": "assistant", "content": text}
    if "id" in slot:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        item |= {"id": slot["id"], "status": "completed", "content": content}
    if "phase" in slot:
        item["phase"] = slot["phase"]
    return item


def _call(call: ToolCall) -> JsonObject:
    return {
        "type": "function_call",
        "call_id": history.call_id(call.id),
        "name": history.tool_name(call),
        "arguments": history.arguments_text(call),
    }
