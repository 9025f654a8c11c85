import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, get_args

from agentconsole.providers.openai.chat import encoding as chat
from agentconsole.providers.openai.chat.assembly import ChunkAssembler
from agentconsole.providers.openai.dialect import Dialect
from agentconsole.providers.openai.responses import encoding as responses
from agentconsole.providers.openai.responses.assembly import ResponseAssembler
from agentconsole.providers.openai.responses.settings import needing_chat
from agentconsole.providers.served import ServedModel
from agentconsole.providers.transport.endpoint import Endpoint, Vendor
from agentconsole.providers.transport.failures import BadRequest
from agentconsole.providers.transport.retries import Retries
from agentconsole.providers.transport.stream import Assembler
from agentconsole.providers.usage import Price
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import ModelError, ModelRequest, OnProgress, Reply

Api = Literal["chat", "responses"]

_CHAT_ONLY_MODEL = re.compile(r"gpt-(4o-(mini-)?)?audio|.*-search-(preview|api)")


class OpenAIModel(ServedModel):
    """A model at OpenAI, or at any server with its Responses or Chat Completions API.

    Unless `api` chooses, OpenAI's own hosts get Responses and all others get Chat Completions.
    So does a request with a setting that Responses lacks, such as `stop`.
    """

    vendor = Vendor(
        name="openai",
        default_url="https://api.openai.com/v1",
        path="/chat/completions",
        headers_for=lambda key: {"Authorization": f"Bearer {key}"} if key else {},
    )
    _stale_reasoning = re.compile(r"encrypted.content|\b(rs|fc|msg)_\w", re.IGNORECASE)

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        price: Price | None = None,
        retries: Retries | None = None,
        idle_timeout: float = 120.0,
        api: Api | None = None,
    ) -> None:
        if api not in (None, *get_args(Api)):
            raise SetupError(f'api must be "responses" or "chat", not {api!r}.')
        super().__init__(
            model,
            base_url=base_url,
            api_key=api_key,
            headers=headers,
            settings=settings,
            price=price,
            retries=retries,
            idle_timeout=idle_timeout,
        )
        self._api = api

    @cached_property
    def _dialect(self) -> Dialect:
        return Dialect.guess(self._server, self.model)

    def _uses_responses(self, settings: JsonObject) -> bool:
        if self._api:
            return self._api == "responses"
        needs_chat = needing_chat(settings) or _CHAT_ONLY_MODEL.match(self.model)
        return self._server.is_vendors_own and not needs_chat

    def _endpoint_for(self, settings: JsonObject) -> Endpoint:
        return self._server.at("/responses") if self._uses_responses(settings) else self._server

    def _body(self, request: ModelRequest, settings: JsonObject) -> JsonObject:
        api = responses if self._uses_responses(settings) else chat
        body: JsonObject = api.encode_request(request, settings, self.name, self._dialect)
        if not request.tools:
            body |= {"tools": None, "tool_choice": None, "parallel_tool_calls": None}
        elif not request.allows_calls:
            body["tool_choice"] = "none"
        return body | {"model": self.model, "stream": True}

    def _assembler(self, request: ModelRequest, on_progress: OnProgress) -> Assembler:
        if self._uses_responses(self._settings_of(request)):
            return ResponseAssembler(self.name, on_progress)
        return ChunkAssembler(self.name, {tool.name for tool in request.tools}, on_progress)

    async def _exchange(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        """Send the request, and once more if the refusal shows that the dialect was wrong."""
        dialect = self._dialect
        try:
            return await super()._exchange(request, on_progress)
        except ModelError as error:
            settings = self._settings_of(request)
            asks_for_responses = "v1/responses" in str(error) and not error.transient
            if asks_for_responses and not self._uses_responses(settings):
                advice = self._way_to_responses(settings)
                raise ModelError(f"{str(error).rstrip('.')}. {advice}") from None
            corrected = dialect.corrected_by(str(error))
            if corrected == dialect or not isinstance(error, BadRequest):
                raise
        self._dialect = corrected
        return await super()._exchange(request, on_progress)

    def _way_to_responses(self, settings: JsonObject) -> str:
        steps = [f"remove the setting {name}" for name in needing_chat(settings)]
        if self._api or not (self._server.is_vendors_own and steps):
            steps.append(f'write "openai-responses:{self.model}" or api="responses"')
        return f"To use the Responses API, {', and '.join(steps)}"
