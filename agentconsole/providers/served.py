"""A model behind an HTTP API."""

import asyncio
import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from pydantic_core import to_jsonable_python

from agentconsole.providers import history, images, usage
from agentconsole.providers.settings import settings_for
from agentconsole.providers.transport import stream
from agentconsole.providers.transport.endpoint import Endpoint, Vendor, locate
from agentconsole.providers.transport.failures import BadRequest
from agentconsole.providers.transport.retries import Retries
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import (
    AssistantMessage,
    AttemptFailed,
    ModelError,
    ModelRequest,
    OnProgress,
    Reply,
)

_LONGEST_ERROR = 600


class ServedModel(ABC):
    """The base of the models behind an HTTP API.

    The environment is read on first use, so that an agents module imports without a key.
    """

    vendor: ClassVar[Vendor]
    _stale_reasoning: ClassVar[re.Pattern[str]]  # how the server refuses its earlier reasoning

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        price: usage.Price | None = None,
        retries: Retries | None = None,
        idle_timeout: float = 120.0,
    ) -> None:
        if not model.strip():
            raise SetupError(f'Name the model, as in "{self.vendor.name}:NAME".')
        if idle_timeout <= 0:
            raise SetupError("idle_timeout must be more than 0 seconds.")
        self.model = model.strip()
        self.name = f"{self.vendor.name}:{self.model}"
        self.settings = settings or {}
        self.price = price or usage.configured_price(self.name)
        self.retries = retries or Retries()
        self.idle_timeout = idle_timeout
        self._access = (base_url, api_key, headers or {})

    def __repr__(self) -> str:
        return f"<model {self.name}>"

    @cached_property
    def endpoint(self) -> Endpoint:
        return self._endpoint_for(settings_for(self.vendor.name, self.settings))

    async def complete(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        """Ask for a reply. An image that the server refuses is only named, now and later."""
        request = images.without_refused(request, self.name)
        try:
            return await self._retrying(request, on_progress)
        except BadRequest as error:
            if request.requires_images:
                raise
            refusal = error
        # Servers word it in too many ways to tell for certain whether an image is at fault.
        for suspects in images.suspects(request, self.name, singly="image" in str(refusal).lower()):
            names = ", ".join(image.name for image in suspects)
            reason = f"{refusal} It is asked again without {names}."
            on_progress(AttemptFailed(self.name, reason, transient=False))
            try:
                reply = await self._retrying(images.without(request, suspects), on_progress)
                return images.record_refused(reply, suspects)
            except BadRequest as error:
                refusal = error
        raise refusal

    def encode(self, request: ModelRequest) -> bytes:
        """Return the request's body. A setting of None is left out."""
        fields = self._body(request, self._settings_of(request))
        body = {key: each for key, each in fields.items() if each is not None}
        text = json.dumps(
            body, ensure_ascii=False, separators=(",", ":"), default=to_jsonable_python
        )
        return stream.well_formed(text).encode()

    async def _retrying(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        attempts = itertools.count(1)
        while True:
            attempt = next(attempts)
            try:
                return await self._attempt(request, on_progress)
            except ModelError as error:
                failure = error
            reason = self.endpoint.mask_in_text(str(failure))[:_LONGEST_ERROR]
            wait = self.retries.wait_after(attempt, failure)
            if wait is None:
                tries = f" after {attempt} attempts" if attempt > 1 else ""
                # Raised outside the `except`, so that it does not chain to the unmasked error.
                raise type(failure)(
                    f"{self.name} failed{tries}: {reason.rstrip('.')}.",
                    transient=failure.transient,
                    retry_after=failure.retry_after,
                )
            on_progress(AttemptFailed(self.name, reason, wait))
            await asyncio.sleep(wait)

    async def _attempt(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        """Ask once, and again without the earlier reasoning if the server no longer accepts it.

        Compaction, new instructions, new tools or another account's key can void it. The reply
        records that, which spares later requests the refusal.
        """
        try:
            return await self._exchange(request, on_progress)
        except ModelError as error:
            if error.transient or not self._stale_reasoning.search(str(error)):
                raise
        reason = "its earlier reasoning is no longer accepted"
        on_progress(AttemptFailed(self.name, reason, transient=False))
        messages = [
            replace(each, provider_state=None) if isinstance(each, AssistantMessage) else each
            for each in request.messages
        ]
        reply = await self._exchange(replace(request, messages=messages), on_progress)
        return history.with_state(reply, {history.STARTS_AFRESH: True})

    async def _exchange(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        assembler = self._assembler(request, on_progress)
        endpoint = self._endpoint_for(self._settings_of(request))
        await stream.read_into(assembler, endpoint, self.encode(request), self.idle_timeout)
        reply, tokens = assembler.reply(), assembler.tokens
        used = tokens.usage(self.price) if tokens else usage.estimate_usage(request, reply)
        return replace(reply, usage=used, model=self.name)

    @cached_property
    def _server(self) -> Endpoint:
        return locate(self.vendor, *self._access)

    def _endpoint_for(self, settings: JsonObject) -> Endpoint:
        return self._server

    def _settings_of(self, request: ModelRequest) -> JsonObject:
        return settings_for(self.vendor.name, self.settings, request.settings)

    @abstractmethod
    def _body(self, request: ModelRequest, settings: JsonObject) -> JsonObject: ...

    @abstractmethod
    def _assembler(self, request: ModelRequest, on_progress: OnProgress) -> stream.Assembler: ...
