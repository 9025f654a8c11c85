"""A request as chat completion messages."""

from collections.abc import Sequence

from agentconsole.providers import history, images
from agentconsole.providers.openai.dialect import Dialect
from agentconsole.providers.schemas import offered_schema
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import (
    AssistantMessage,
    Message,
    ModelRequest,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

# Google documents this value for calls that Gemini did not make.
_PLACEHOLDER_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def encode_request(
    request: ModelRequest, settings: JsonObject, model: str, dialect: Dialect
) -> JsonObject:
    body = {"stream_options": {"include_usage": True}, **settings}
    if "max_tokens" in body and dialect.renames_max_tokens:
        body.setdefault("max_completion_tokens", body.pop("max_tokens"))
    return body | {"messages": _messages(request, model, dialect), "tools": _tools(request.tools)}


def _messages(request: ModelRequest, model: str, dialect: Dialect) -> list[JsonObject]:
    messages = [_message(each, model, dialect) for each in request.messages]
    # A server that wants its reasoning back wants the field on another model's calls too.
    if any("reasoning_content" in each for each in messages):
        for each in messages:
            if "tool_calls" in each:
                each.setdefault("reasoning_content", "")
    if request.instructions.strip():
        messages.insert(0, {"role": "system", "content": request.instructions})
    return messages or [{"role": "user", "content": history.NOTHING}]


def _tools(tools: Sequence[ToolSpec]) -> list[JsonObject]:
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


def _message(message: Message, model: str, dialect: Dialect) -> JsonObject:
    match message:
        case UserMessage():
            return {"role": "user", "content": _user_content(message)}
        case AssistantMessage():
            return _assistant_message(message, model, dialect)
        case ToolResult(call_id=call_id, text=text):
            return {"role": "tool", "tool_call_id": history.call_id(call_id), "content": text}


def _user_content(message: UserMessage) -> str | list[JsonObject]:
    text, attached = images.text_and_images(message)
    if not attached:
        return text
    parts = [{"type": "image_url", "image_url": {"url": each.url}} for each in attached]
    return [{"type": "text", "text": text}, *parts] if text.strip() else parts


def _assistant_message(message: AssistantMessage, model: str, dialect: Dialect) -> JsonObject:
    encoded: JsonObject = {"role": "assistant", "content": message.text}
    if message.calls:
        encoded["content"] = message.text or None
        encoded["tool_calls"] = [_call(each, model) for each in message.calls]
        if dialect.signs_calls and message.model != model:
            for call in encoded["tool_calls"]:
                call.setdefault("extra_content", _PLACEHOLDER_SIGNATURE)
    state = history.own_state(message.provider_state, model)
    if "reasoning_details" in state:
        encoded["reasoning_details"] = state["reasoning_details"]
    elif "reasoning_field" in state:
        encoded[state["reasoning_field"]] = message.reasoning
    return encoded


def _call(call: ToolCall, model: str) -> JsonObject:
    encoded: JsonObject = {
        "id": history.call_id(call.id),
        "type": "function",
        "function": {"name": history.tool_name(call), "arguments": history.arguments_text(call)},
    }
    if extra := history.own_state(call.provider_state, model).get("extra_content"):
        encoded["extra_content"] = extra
    return encoded
