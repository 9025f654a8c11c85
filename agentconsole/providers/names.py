"""Turns what an agent gives as its `model` into a `Model`."""

import functools
import os
from collections.abc import Callable, Sequence

from agentconsole.providers.anthropic.model import AnthropicModel
from agentconsole.providers.fallback import Fallback
from agentconsole.providers.openai.model import OpenAIModel
from agentconsole.providers.served import ServedModel
from agentconsole.providers.usage import PRICES_VARIABLE
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import Model

_PROVIDERS: dict[str, Callable[[str], ServedModel]] = {
    "openai": OpenAIModel,
    "openai-chat": functools.partial(OpenAIModel, api="chat"),
    "openai-responses": functools.partial(OpenAIModel, api="responses"),
    "anthropic": AnthropicModel,
}
_VARIABLES = (
    PRICES_VARIABLE,
    *(each.vendor.url_variable for each in (OpenAIModel, AnthropicModel)),
    *(each.vendor.key_variable for each in (OpenAIModel, AnthropicModel)),
)


def resolve(model: str | Model | Sequence[str | Model]) -> Model:
    """Return the model for a name, a model or a list of them.

    Raises `SetupError`, with the fix, for a wrong name or a missing key.
    """
    if isinstance(model, str):
        model = _named(model)
    if isinstance(model, ServedModel):
        _ = model.endpoint  # reads and checks the address and the key
        return model
    if isinstance(model, Sequence):
        if not model:
            raise SetupError('No model is set. Give one, such as model="openai:gpt-6.2-sol".')
        models = [resolve(each) for each in model]
        return models[0] if len(models) == 1 else Fallback(models)
    # Not isinstance(model, Model), which is slow on Python 3.11, and this runs at every step.
    if not (hasattr(model, "complete") and hasattr(model, "name")):
        raise SetupError(f"A {type(model).__name__} is not a model: it needs name and complete().")
    return model


def _named(name: str) -> ServedModel:
    prefix, _, model = name.partition(":")
    provider = prefix.strip().lower()
    if provider not in _PROVIDERS:
        raise SetupError(
            f'The model {name!r} names no provider. Write "openai:NAME" or "anthropic:NAME"; for '
            "any other OpenAI-compatible server, use the first and set OPENAI_BASE_URL."
        )
    return _built(provider, model, tuple(map(os.environ.get, _VARIABLES)))


@functools.lru_cache(maxsize=256)
def _built(provider: str, model: str, environment: tuple[str | None, ...]) -> ServedModel:
    """Build and cache a model. The environment is in the key, so a changed variable counts."""
    return _PROVIDERS[provider](model)
