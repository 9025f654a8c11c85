"""A history as chat completion messages."""

from collections.abc import Sequence

from agentconsole.providers import history
from agentconsole.providers.schemas import offered_schema
from agentconsole.sdk import jsontext
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.model import (
    AssistantMessage,
    Message,
    ModelRequest,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)


def encode_messages(request: ModelRequest, model: str) -> list[JsonObject]:
    messages = [_message(each, model) for each in request.messages]
    # A server that wants its reasoning back wants the field on another model's calls too.
    if any("reasoning_content" in each for each in messages):
        for each in messages:
            if "tool_calls" in each:
                each.setdefault("reasoning_content", "")
    if request.instructions.strip():
        messages.insert(0, {"role": "system", "content": request.instructions})
    return messages or [{"role": "user", "content": history.NOTHING}]


def encode_tools(tools: Sequence[ToolSpec]) -> list[JsonObject]:
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": offered_schema(tool),
            },
        }
        for tool in tools
    ]


def _message(message: Message, model: str) -> JsonObject:
    match message:
        case UserMessage():
            return {"role": "user", "content": _user_content(message)}
        case AssistantMessage():
            return _assistant_message(message, model)
        case ToolResult(call_id=call_id, text=text):
            return {"role": "tool", "tool_call_id": history.call_id(call_id), "content": text}


def _user_content(message: UserMessage) -> str | list[JsonObject]:
    text, images = history.text_and_images(message)
    if not images:
        return text
    urls = [f"data:{media_type};base64,{data}" for media_type, data in images]
    parts: list[JsonObject] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"type": "text", "text": text}, *parts] if text.strip() else parts


def _assistant_message(message: AssistantMessage, model: str) -> JsonObject:
    encoded: JsonObject = {"role": "assistant", "content": message.text}
    if message.calls:
        encoded["content"] = message.text or None
        encoded["tool_calls"] = [_call(each, model) for each in message.calls]
    state = history.own_state(message.provider_state, model)
    if "reasoning_details" in state:
        encoded["reasoning_details"] = state["reasoning_details"]
    elif "reasoning_field" in state:
        encoded[state["reasoning_field"]] = message.reasoning
    return encoded


def _call(call: ToolCall, model: str) -> JsonObject:
    is_valid = history.arguments_of(call) is not None
    arguments = call.arguments if is_valid else jsontext.dumps(history.quoted_arguments(call))
    encoded: JsonObject = {
        "id": history.call_id(call.id),
        "type": "function",
        "function": {"name": history.tool_name(call), "arguments": arguments},
    }
    if extra := history.own_state(call.provider_state, model).get("extra_content"):
        encoded["extra_content"] = extra
    return encoded
