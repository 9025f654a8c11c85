"""What a model reads of an MCP tool's result."""

from mcp import types

from agentconsole.sdk import jsontext


def text_of(result: types.CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return jsontext.dumps(result.structured_content)
    return "\n".join(map(_block_text, result.content))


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
