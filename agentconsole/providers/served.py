"""A model behind an HTTP API."""

import asyncio
import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from pydantic_core import to_jsonable_python

from agentconsole.providers import usage
from agentconsole.providers.settings import settings_for
from agentconsole.providers.transport import stream
from agentconsole.providers.transport.endpoint import Endpoint, Vendor, locate
from agentconsole.providers.transport.retries import Retries
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.model import AttemptFailed, ModelError, ModelRequest, OnProgress, Reply

_LONGEST_ERROR = 600


class ServedModel(ABC):
    """The environment is read on first use, so that an agents module imports without a key."""

    vendor: ClassVar[Vendor]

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
        return locate(self.vendor, *self._access)

    async def complete(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        attempts = itertools.count(1)
        while True:
            attempt = next(attempts)
            try:
                return await self._attempt(request, on_progress)
            except ModelError as error:
                failure = error
            reason = self.endpoint.scrubbed(str(failure))[:_LONGEST_ERROR]
            wait = self.retries.wait_after(attempt, failure)
            if wait is None:
                tries = f" after {attempt} attempts" if attempt > 1 else ""
                # Raised out here, so that it has no context, whose text is not scrubbed.
                raise type(failure)(
                    f"{self.name} failed{tries}: {reason.rstrip('.')}.",
                    transient=failure.transient,
                    retry_after=failure.retry_after,
                )
            on_progress(AttemptFailed(self.name, reason, wait))
            await asyncio.sleep(wait)

    def encode(self, request: ModelRequest) -> bytes:
        """The request's body. A setting of None is left out."""
        settings = settings_for(self.vendor.name, self.settings, request.settings)
        body = {
            key: each for key, each in self._body(request, settings).items() if each is not None
        }
        text = json.dumps(
            body, ensure_ascii=False, separators=(",", ":"), default=to_jsonable_python
        )
        return stream.well_formed(text).encode()

    async def _attempt(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        assembler = self._assembler(request, on_progress)
        await stream.read_into(assembler, self.endpoint, self.encode(request), self.idle_timeout)
        reply, tokens = assembler.reply(), assembler.tokens
        used = tokens.usage(self.price) if tokens else usage.estimate_usage(request, reply)
        return replace(reply, usage=used, model=self.name)

    @abstractmethod
    def _body(self, request: ModelRequest, settings: JsonObject) -> JsonObject: ...

    @abstractmethod
    def _assembler(self, request: ModelRequest, on_progress: OnProgress) -> stream.Assembler: ...
