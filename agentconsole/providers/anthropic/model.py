import re

from agentconsole.providers.anthropic import encoding
from agentconsole.providers.anthropic.assembly import BlockAssembler
from agentconsole.providers.served import ServedModel
from agentconsole.providers.transport.endpoint import Vendor
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import ModelRequest, OnProgress

_ANSWER_TOKENS = 16_000
_THINKS_BY_DEFAULT = re.compile(r"claude-(mythos|[a-z]+-([5-9]|[1-9][0-9])\b)")


class AnthropicModel(ServedModel):
    """A Claude model, with thinking and prompt caching."""

    vendor = Vendor(
        name="anthropic",
        default_url="https://api.anthropic.com",
        path="/v1/messages",
        headers_for=lambda key: (
            {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
        ),
    )
    _stale_reasoning = re.compile(r"signature.*thinking|bound to a different", re.IGNORECASE)

    def _body(self, request: ModelRequest, settings: JsonObject) -> JsonObject:
        body = dict(settings)
        cache = body.pop("cache_control", {"type": "ephemeral"})
        if stop := body.pop("stop", None):
            body["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        messages = encoding.encode_messages(request.messages, self.name)
        if _THINKS_BY_DEFAULT.search(self.model):
            body.setdefault("thinking", {"type": "adaptive"})
        if (body.get("thinking") or {}).get("type") == "adaptive":
            # Unless they are asked, newer models send their thinking blocks with no text.
            body["thinking"] = {"display": "summarized", **body["thinking"]}
        budget = (body.get("thinking") or {}).get("budget_tokens", 0)
        body["max_tokens"] = body.get("max_tokens") or _ANSWER_TOKENS + budget
        if budget and encoding.turn_began_without_thinking(messages):
            body["thinking"] = None
        system = encoding.text_blocks(request.instructions)
        tools = encoding.encode_tools(request.tools) or encoding.tools_named_in(messages)
        if not tools:
            body["tool_choice"] = None
        elif not (request.allows_calls and request.tools):
            body["tool_choice"] = {"type": "none"}
        if cache:
            encoding.mark_for_caching(tools, system, messages, cache)
        return body | {
            "model": self.model,
            "stream": True,
            "system": system or None,
            "tools": tools or None,
            "messages": messages,
        }

    def _assembler(self, request: ModelRequest, on_progress: OnProgress) -> BlockAssembler:
        return BlockAssembler(self.name, on_progress)
