"""Several models, tried in order."""

from collections.abc import Sequence

from agentconsole.sdk.model import (
    AttemptFailed,
    ContextOverflow,
    Model,
    ModelError,
    ModelRequest,
    OnProgress,
    Reply,
)


class Fallback:
    """Each model uses up its own retries before the next is asked."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = tuple(models)
        self.name = " or ".join(model.name for model in self.models)

    async def complete(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        errors: list[ModelError] = []
        for position, model in enumerate(self.models, start=1):
            try:
                return await model.complete(request, on_progress)
            except ModelError as error:
                errors.append(error)
                if position < len(self.models):
                    on_progress(AttemptFailed(model.name, str(error)))
        raise _most_hopeful(errors)


def _most_hopeful(errors: Sequence[ModelError]) -> ModelError:
    """If compacting or waiting would help with any one model, the caller should hear that."""
    message = " Then: ".join(map(str, errors))
    if any(isinstance(error, ContextOverflow) for error in errors):
        return ContextOverflow(message)
    waits = [error.retry_after for error in errors if error.transient]
    soonest = min(wait or 0.0 for wait in waits) if waits else None
    return ModelError(message, transient=bool(waits), retry_after=soonest or None)
