"""Guards a handoff that runs code, such as an `on_handoff` callback."""

import copy
import json
from collections.abc import Callable
from typing import Any

from agents import Agent, Handoff, ModelBehaviorError, RunContextWrapper

from agentconsole.adapters.approver import ToolCallApprover, invalid
from agentconsole.adapters.openai_agents import internals, runs
from agentconsole.adapters.openai_agents.guards import awaited
from agentconsole.client import once, scripts
from agentconsole.client.arguments import unvalidated
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import ToolError

Adopt = Callable[[Agent[Any], ToolCallApprover | None], None]


class _Refused(ToolError):
    """The model is told, and the same agent goes on."""


class HandoffGuard:
    """Without an approver of its own it takes the run's, and outside such a run it does nothing."""

    def __init__(self, handoff: Handoff[Any, Any], adopt: Adopt) -> None:
        self.approver: ToolCallApprover | None = None
        self._handoff = handoff
        self._adopt = adopt

    def applied(self) -> Handoff[Any, Any]:
        copied = copy.copy(self._handoff)
        copied.on_invoke_handoff = self
        copied.failure_error_function = self._told
        return copied

    async def __call__(self, ctx: RunContextWrapper[Any], text: str) -> Any:
        approver = self.approver or runs.current().approver
        if approver and approver.guards(self._handoff.tool_name):
            agent = await self._perform(approver, ctx, text)
        else:
            agent = await self._handoff.on_invoke_handoff(ctx, text)
        if approver:  # a hand-built handoff names its agent only now
            self._adopt(agent, self.approver)
        return agent

    async def _perform(
        self, approver: ToolCallApprover, ctx: RunContextWrapper[Any], text: str
    ) -> Any:
        handoff = self._handoff
        try:
            arguments = unvalidated(dict(json.loads(text or "{}")), handoff.input_json_schema)
        except (ValueError, TypeError) as error:
            raise _Refused(invalid(error).text) from None

        async def attempt(args: JsonObject) -> Any:
            try:
                return await handoff.on_invoke_handoff(ctx, jsontext.dumps(args))
            except ModelBehaviorError as error:
                if str(error).startswith("Invalid JSON"):
                    raise ToolError(str(error)) from None
                raise

        # The transfer message has no room to tell the model of a change.
        call = runs.current().call("", handoff.tool_name, arguments, modifiable=False)
        body = once.Body(attempt, reported=lambda agent: f"Handed off to {agent.name}.")
        end = await scripts.arun(approver.perform(call, body))
        if isinstance(end, once.Ran):
            return end.value
        if end.status == "ok" and (agent := internals.target(handoff)):
            return agent
        raise _Refused(end.text)

    async def _told(self, ctx: RunContextWrapper[Any], error: Exception) -> str:
        if isinstance(error, _Refused):
            return str(error)
        if not (own := self._handoff.failure_error_function):
            raise error
        return str(await awaited(own(ctx, error)))
