"""Tokens, and what they cost."""

import os
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

import pydantic

from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import ModelRequest, Reply, Usage

PRICES_VARIABLE = "AGENTCONSOLE_PRICES"

_CHARACTERS_PER_TOKEN = 4

_Rate = Annotated[Decimal, pydantic.Field(ge=0)]


class Price(pydantic.BaseModel, frozen=True, extra="forbid"):
    """For a million tokens. Reading and writing the cache cost as much as input unless given."""

    input: _Rate
    output: _Rate
    cache_read: _Rate | None = None
    cache_write: _Rate | None = None


@dataclass(frozen=True)
class Tokens:
    """As a server counted them. No token is in two of these."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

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
    """A number of tokens, or 0. Odd accounting is no reason to throw a reply away."""
    value = source.get(key) if isinstance(source, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 2**31 else 0


def estimate(request: ModelRequest, reply: Reply) -> Usage:
    """For a model that reports nothing, so that budgets and compaction still work."""
    read = len(request.instructions) + sum(len(message.text) for message in request.messages)
    written = len(reply.text) + len(reply.reasoning)
    written += sum(len(call.name) + len(call.arguments) for call in reply.calls)
    return Usage(read // _CHARACTERS_PER_TOKEN + 1, written // _CHARACTERS_PER_TOKEN + 1)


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
