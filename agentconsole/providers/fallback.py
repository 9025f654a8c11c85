"""Several models, tried in order."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from agentconsole.providers.transport.failures import BadRequest
from agentconsole.sdk.model import (
    AttemptFailed,
    ContextOverflow,
    Model,
    ModelError,
    ModelRequest,
    OnProgress,
    Reply,
    UserMessage,
)


class Fallback:
    """Tries several models in order. Each uses up its own retries before the next is asked."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = tuple(models)
        self.name = " or ".join(model.name for model in self.models)

    async def complete(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        """Return the first reply that a model gives.

        A later model that accepts the images is preferred to an earlier one that would drop them.
        """
        has_images = any(isinstance(each, UserMessage) and each.images for each in request.messages)
        whole = replace(request, requires_images=True) if has_images else request
        queue = deque((model, whole) for model in self.models)
        errors: list[ModelError] = []
        while queue:
            model, asked = queue.popleft()
            try:
                return await model.complete(asked, on_progress)
            except ModelError as error:
                if isinstance(error, BadRequest) and asked is not request:
                    queue.append((model, request))
                else:
                    errors.append(error)
                if queue:
                    is_outage = not isinstance(error, BadRequest)
                    on_progress(AttemptFailed(model.name, str(error), transient=is_outage))
        raise _combined_error(errors)


def _combined_error(errors: Sequence[ModelError]) -> ModelError:
    """Combine the errors. If compacting or waiting would help any model, the result says so."""
    message = " Then: ".join(map(str, errors))
    if any(isinstance(error, ContextOverflow) for error in errors):
        return ContextOverflow(message)
    waits = [error.retry_after for error in errors if error.transient]
    soonest = min(wait or 0.0 for wait in waits) if waits else None
    return ModelError(message, transient=bool(waits), retry_after=soonest or None)
