import re
from dataclasses import replace

from agentconsole.providers.anthropic import encoding
from agentconsole.providers.anthropic.assembly import BlockAssembler
from agentconsole.providers.served import ServedModel
from agentconsole.providers.transport.endpoint import Vendor
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.model import (
    AssistantMessage,
    AttemptFailed,
    ModelError,
    ModelRequest,
    OnProgress,
    Reply,
)

_ANSWER_TOKENS = 16_000
_STALE_THINKING = re.compile(r"HTTP 400.*(signature.*thinking|bound to a different)", re.IGNORECASE)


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

    async def _attempt(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        """A signature holds only while all before it is unchanged.

        Compaction, new instructions or new tools can thus void the earlier thinking. Then the
        request goes again without it, and the reply says so, which spares later ones the refusal.
        """
        try:
            return await super()._attempt(request, on_progress)
        except ModelError as error:
            if not _STALE_THINKING.search(str(error)):
                raise
        on_progress(AttemptFailed(self.name, "its earlier thinking no longer fits the history"))
        messages = [
            replace(each, provider_state=None) if isinstance(each, AssistantMessage) else each
            for each in request.messages
        ]
        reply = await super()._attempt(replace(request, messages=messages), on_progress)
        state = {"model": self.name, **(reply.provider_state or {}), encoding.STARTS_AFRESH: True}
        return replace(reply, provider_state=state)

    def _body(self, request: ModelRequest, settings: JsonObject) -> JsonObject:
        body = dict(settings)
        cache = body.pop("cache_control", {"type": "ephemeral"})
        if stop := body.pop("stop", None):
            body["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        messages = encoding.encode_messages(request.messages, self.name)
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
