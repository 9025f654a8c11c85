"""Tokens, and what they cost."""

import os
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Self

import pydantic

from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import (
    AssistantMessage,
    Message,
    ModelRequest,
    Reply,
    Usage,
    UserMessage,
)

PRICES_VARIABLE = "AGENTCONSOLE_PRICES"

_BYTES_PER_TOKEN = 4
_TOKENS_PER_IMAGE = 1000

_Rate = Annotated[Decimal, pydantic.Field(ge=0)]


class Price(pydantic.BaseModel, frozen=True, extra="forbid"):
    """The price of a million tokens. Reading and writing the cache default to `input`."""

    input: _Rate
    output: _Rate
    cache_read: _Rate | None = None
    cache_write: _Rate | None = None


@dataclass(frozen=True)
class Tokens:
    """Token counts as a server reported them. No token is in two of these."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @classmethod
    def of_prompt(cls, prompt: int, output: int, cache_read: int, cache_write: int) -> Self:
        """Split a count of the prompt that includes the cached tokens, as OpenAI's does."""
        read = min(prompt, cache_read)
        written = min(prompt - read, cache_write)
        return cls(prompt - read - written, output, read, written)

    def usage(self, price: Price | None) -> Usage:
        return Usage(
            input_tokens=self.input + self.cache_read + self.cache_write,
            output_tokens=self.output,
            cached_tokens=self.cache_read,
            cost=self._cost(price) if price else None,
        )

    def _cost(self, price: Price) -> Decimal:
        reading = price.input if price.cache_read is None else price.cache_read
        writing = price.input if price.cache_write is None else price.cache_write
        cached = self.cache_read * reading + self.cache_write * writing
        return (self.input * price.input + self.output * price.output + cached) / 1_000_000


def count(source: Any, key: str) -> int:
    """Read a count of tokens, or 0 if it is malformed. That is no reason to discard a reply."""
    value = source.get(key) if isinstance(source, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 2**31 else 0


def estimate_tokens(*messages: Message) -> int:
    """Estimate by bytes, since a character outside ASCII takes more of a token."""
    texts, images = [], 0
    for message in messages:
        texts.append(message.text)
        if isinstance(message, AssistantMessage):
            texts += [call.name + call.arguments for call in message.calls]
        elif isinstance(message, UserMessage):
            images += len(message.images)
    size = sum(len(text.encode(errors="replace")) for text in texts)
    return size // _BYTES_PER_TOKEN + 1 + images * _TOKENS_PER_IMAGE


def estimate_usage(request: ModelRequest, reply: Reply) -> Usage:
    """Estimate for a model that reports nothing, so that budgets and compaction still work."""
    return Usage(
        estimate_tokens(UserMessage(request.instructions), *request.messages),
        estimate_tokens(AssistantMessage(reply.reasoning + reply.text, reply.calls)),
    )


def configured_price(model: str) -> Price | None:
    given = os.environ.get(PRICES_VARIABLE, "").strip() or "{}"
    try:
        return pydantic.TypeAdapter(dict[str, Price]).validate_json(given).get(model)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{each}: " for each in first["loc"])
        raise SetupError(
            f"{PRICES_VARIABLE} is wrong ({place}{first['msg']}). "
            'Write it as {"openai:gpt-6.2-sol": {"input": 2, "output": 10}}.'
        ) from None
