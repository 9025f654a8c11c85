from agentconsole.providers.openai.assembly import ChunkAssembler
from agentconsole.providers.openai.encoding import encode_messages, encode_tools
from agentconsole.providers.served import ServedModel
from agentconsole.providers.transport.endpoint import Vendor
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.model import ModelRequest, OnProgress


class OpenAIModel(ServedModel):
    """A model at OpenAI, or at any server with its chat completions API."""

    vendor = Vendor(
        name="openai",
        default_url="https://api.openai.com/v1",
        path="/chat/completions",
        headers_for=lambda key: {"Authorization": f"Bearer {key}"} if key else {},
    )

    def _body(self, request: ModelRequest, settings: JsonObject) -> JsonObject:
        body = {"stream_options": {"include_usage": True}, **settings}
        # OpenAI's newer models refuse the old name, and many other servers know only that one.
        if "max_tokens" in body and self.endpoint.is_vendors_own:
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        if not request.tools:
            body |= {"tool_choice": None, "parallel_tool_calls": None}
        elif not request.allows_calls:
            body["tool_choice"] = "none"
        return body | {
            "model": self.model,
            "stream": True,
            "messages": encode_messages(request, self.name),
            "tools": encode_tools(request.tools) or None,
        }

    def _assembler(self, request: ModelRequest, on_progress: OnProgress) -> ChunkAssembler:
        return ChunkAssembler(self.name, {tool.name for tool in request.tools}, on_progress)
