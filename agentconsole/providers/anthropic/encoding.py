"""A history as Anthropic's messages: roles alternate, and no block is empty."""

from collections.abc import Iterator, Sequence

from agentconsole.providers import history, images
from agentconsole.providers.schemas import offered_schema
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import (
    AssistantMessage,
    Message,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

THINKING = ("thinking", "redacted_thinking")


def encode_messages(messages: Sequence[Message], model: str) -> list[JsonObject]:
    encoded: list[JsonObject] = []
    for role, blocks in _contents(messages, model):
        if encoded and encoded[-1]["role"] == role:
            encoded[-1]["content"] += blocks
        elif blocks:
            encoded.append({"role": role, "content": blocks})
    if not encoded or encoded[0]["role"] != "user":
        encoded.insert(0, {"role": "user", "content": text_blocks("(The conversation begins.)")})
    if encoded[-1]["role"] != "user":  # or it would be taken for the start of the reply
        encoded.append({"role": "user", "content": text_blocks("(Go on.)")})
    return encoded


def text_blocks(text: str) -> list[JsonObject]:
    return [{"type": "text", "text": text}] if text.strip() else []


def encode_tools(tools: Sequence[ToolSpec]) -> list[JsonObject]:
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "input_schema": offered_schema(tool),
        }
        for tool in tools
    ]


def tools_named_in(messages: Sequence[JsonObject]) -> list[JsonObject]:
    """Declare the tools that the history calls. The API needs them even if none may be used."""
    blocks = (block for message in messages for block in message["content"])
    names = dict.fromkeys(block["name"] for block in blocks if block["type"] == "tool_use")
    return [{"name": name, "input_schema": {"type": "object"}} for name in names]


def turn_began_without_thinking(messages: Sequence[JsonObject]) -> bool:
    """Return True if the current turn's first reply has no thinking, as after a fallback.

    Thinking with a budget cannot start in the middle of a turn.
    """
    opening = None
    for message in reversed(messages):
        if message["role"] == "assistant":
            opening = message["content"][0]
        elif message["content"][0]["type"] != "tool_result":
            break
    return opening is not None and opening["type"] not in THINKING


def mark_for_caching(
    tools: list[JsonObject], system: list[JsonObject], messages: list[JsonObject], mark: JsonObject
) -> None:
    """Put cache marks on the tools, the system prompt and the last two user messages.

    Four marks are allowed. The first two are shared by all of an agent's sessions. The one on the
    previous request's end finds that request's cache, even after a reply with many calls.
    """
    latest = [each["content"] for each in messages[-3:] if each["role"] == "user"]
    for blocks in (tools, system, *latest):
        if blocks:
            blocks[-1]["cache_control"] = mark


def _contents(messages: Sequence[Message], model: str) -> Iterator[tuple[str, list[JsonObject]]]:
    for message, state in history.with_valid_states(messages, model):
        match message:
            case UserMessage():
                yield "user", _user_blocks(message)
            case ToolResult():
                yield "user", [_result_block(message)]
            case AssistantMessage():
                yield "assistant", _assistant_blocks(message, state.get("layout", ()))


def _user_blocks(message: UserMessage) -> list[JsonObject]:
    text, attached = images.text_and_images(message)
    sources = [
        {"type": "base64", "media_type": each.media_type, "data": each.data} for each in attached
    ]
    return [*({"type": "image", "source": source} for source in sources), *text_blocks(text)]


def _result_block(result: ToolResult) -> JsonObject:
    return {
        "type": "tool_result",
        "tool_use_id": history.call_id(result.call_id),
        "content": result.text if result.text.strip() else history.NOTHING,
        "is_error": result.is_error,
    }


def _assistant_blocks(message: AssistantMessage, layout: Sequence[JsonObject]) -> list[JsonObject]:
    """Rebuild a reply's blocks in their original order.

    The layout has the thinking blocks as they came, and the places of the text and calls.
    """
    text, calls = message.text, [_call_block(each) for each in message.calls]
    blocks: list[JsonObject] = []
    for slot in layout:
        if slot["type"] == "text":
            blocks += text_blocks(text[: slot["length"]])
            text = text[slot["length"] :]
        elif slot["type"] == "tool_use":
            blocks += calls[:1]
            del calls[:1]
        else:
            blocks.append(dict(slot))
    blocks += [*text_blocks(text), *calls]
    while blocks and blocks[-1]["type"] in THINKING:  # a message may not end in one
        blocks.pop()
    return blocks


def _call_block(call: ToolCall) -> JsonObject:
    arguments = history.arguments_of(call)
    return {
        "type": "tool_use",
        "id": history.call_id(call.id),
        "name": history.tool_name(call),
        "input": history.quoted_arguments(call) if arguments is None else arguments,
    }
