"""From what an agent gives as its `model` to something that can be asked."""

from collections.abc import Sequence

from agentconsole.providers.fallback import Fallback
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import Model


def resolve(model: str | Model | Sequence[str | Model]) -> Model:
    """Raises `SetupError`, with the fix, for a wrong name or a missing key."""
    if isinstance(model, str):
        raise SetupError(f"There is no provider for the model {model!r}.")
    if isinstance(model, Sequence):
        if not model:
            raise SetupError('No model is set. Give one, such as model="openai:gpt-4o".')
        models = [resolve(each) for each in model]
        return models[0] if len(models) == 1 else Fallback(models)
    # Not isinstance(model, Model), which is slow on Python 3.11, and this runs at every step.
    if not (hasattr(model, "complete") and hasattr(model, "name")):
        raise SetupError(f"A {type(model).__name__} is not a model: it needs name and complete().")
    return model
