"""What a model reads of an MCP tool's result."""

import json
from typing import Any

from mcp import types

from agentconsole.runtime import jsontext
from agentconsole.sdk.content import RichText


def text_of(result: types.CallToolResult) -> str:
    """The content, and then the structured content unless the text already says the same."""
    texts = [_block_text(each) for each in result.content]
    structured = result.structured_content
    if structured is not None and not _is_repeated(structured, texts):
        texts.append(jsontext.dumps(structured))
    return "\n".join(texts)


def rich_text_of(result: types.CallToolResult) -> RichText:
    """The text, with the result itself for a gateway to pass on."""
    blocks = [b.model_dump(mode="json", by_alias=True, exclude_none=True) for b in result.content]
    whole: dict[str, Any] = {"content": blocks}
    if result.structured_content is not None:
        whole["structuredContent"] = result.structured_content
    return RichText(text_of(result), whole)


def _is_repeated(structured: Any, texts: list[str]) -> bool:
    """Return True if the text blocks already say what the structured content does.

    The Python SDK puts a value that is not an object under `result`, and a list in many blocks.
    """
    values = [_parsed(each) for each in texts]
    repeats = [*texts, *values, texts, values] if texts else []
    return any(structured in (each, {"result": each}) for each in repeats)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource(resource=resource):
            return f"[A file that is not text: {resource.uri}]"
        case types.ResourceLink(name=name, uri=uri):
            return f"[{name}: {uri}]"
        case _:
            return f"[{block.mime_type} content, which is not shown]"
