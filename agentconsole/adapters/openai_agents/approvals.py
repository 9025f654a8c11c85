"""Answers a run's interruptions with the console's decisions."""

import json
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from agents import Agent, Runner, RunResult, RunState, Tool, ToolApprovalItem, TResponseInputItem

from agentconsole.adapters.approver import ToolCall, ToolCallApprover
from agentconsole.adapters.openai_agents import agent_guard, runs
from agentconsole.adapters.openai_agents.guards import Guard, guard_of
from agentconsole.adapters.openai_agents.runs import Run
from agentconsole.adapters.openai_agents.tools import (
    RUN_BY_THE_PROVIDER,
    can_be_guarded,
    guarded,
    needs_guard,
)
from agentconsole.client import scripts
from agentconsole.client.clients import BaseClient
from agentconsole.client.proposals import Review
from agentconsole.client.values import Outcome, Request
from agentconsole.runtime import jsontext
from agentconsole.sdk.errors import SetupError

A = TypeVar("A", bound=Agent[Any])

Save = Callable[[str], object]


class ConsoleApprovals:
    """Guards an agent's tools, and runs it with the console as its reviewer."""

    def __init__(
        self,
        console: BaseClient,
        agent: str,
        *,
        reads: Collection[str] = (),
        reviews: Mapping[str, Review] | None = None,
        trust_errors: bool = False,
    ) -> None:
        self._approver = ToolCallApprover(console, agent, reads, reviews or {}, trust_errors)

    def guard(self, tools: Sequence[Tool]) -> list[Tool]:
        """Copies of the tools that interrupt a run, and run only what the console has allowed."""
        return [
            self._guarded(each) if needs_guard(self._approver, each) else each for each in tools
        ]

    def guard_agent(self, agent: A) -> A:
        """Guard, in place and in any run, all that this agent and those it leads to can call."""
        agent_guard.adopt(agent, self._approver)
        return agent

    async def run(
        self,
        agent: Agent[Any],
        input: str | list[TResponseInputItem],
        *,
        save: Save | None = None,
        wait: bool = True,
        **options: Any,
    ) -> RunResult:
        """Like `Runner.run`. `save` gets the text for `resume` before any request is sent.

        With `wait=False` it returns, with `interruptions`, as soon as a person is needed.
        """
        run = Run(approver=self._approver)
        run.hear(input)
        with runs.entered(run):
            agent_guard.adopt(agent, None)
            result = await Runner.run(agent, input, **options)
            return await self._go_on(agent, result, run, save, wait, options)

    async def resume(
        self,
        agent: Agent[Any],
        saved: str,
        *,
        save: Save | None = None,
        wait: bool = True,
        **options: Any,
    ) -> RunResult:
        """Go on with a saved run, in any process. Keep `saved` where only you can write."""
        kept = json.loads(saved)
        context = options.get("context")
        run = Run.restored(kept, self._approver)
        with runs.entered(run):
            agent_guard.adopt(agent, None)
            state = await RunState.from_json(agent, kept["state"], context_override=context)
            result = await _continue(agent, state, run, options)
            return await self._go_on(agent, result, run, save, wait, options)

    async def _go_on(
        self,
        agent: Agent[Any],
        result: RunResult,
        run: Run,
        save: Save | None,
        wait: bool,
        options: dict[str, Any],
    ) -> RunResult:
        while ours := [(item, g) for item in result.interruptions if (g := _guard(run, item))]:
            state = result.to_state()
            reply = uuid.uuid4().hex
            run.replies = {_id(item): run.replies.get(_id(item), reply) for item, _ in ours}
            run.hear(result.to_input_list())
            if save:
                save(jsontext.dumps({"state": state.to_json(), **run.saved()}))
            # All are sent before any is waited for, so that people see them together.
            sent = [await _propose(guard, run, item) for item, guard in ours]
            decided = []
            for (item, guard), verdict in zip(ours, sent, strict=True):
                if isinstance(verdict, Request):
                    verdict = await scripts.arun(guard.approver.verdict(verdict.id, wait=wait))
                if isinstance(verdict, Outcome):
                    state.reject(item, rejection_message=verdict.text)
                elif verdict and verdict.status == "open":
                    continue
                else:
                    state.approve(item)
                decided.append(_id(item))
            if not decided:
                break
            result = await _continue(agent, state, run, options)
            run.replies = {each: run.replies[each] for each in run.replies.keys() - decided}
        return result

    def _guarded(self, tool: Tool) -> Tool:
        if not can_be_guarded(tool):
            raise SetupError(
                f"{tool.name} {RUN_BY_THE_PROVIDER} Name it in reads=, or leave it out of guard()."
            )
        return agent_guard.watching(self._approver, guarded(self._approver, tool))


def _guard(run: Run, item: ToolApprovalItem) -> Guard | None:
    for tool in [*item.agent.tools, *run.tools.get(item.agent.name, ())]:
        name = getattr(tool, "qualified_name", tool.name)
        if name == item.qualified_name and (guard := guard_of(tool)):
            return guard
    return None


async def _propose(guard: Guard, run: Run, item: ToolApprovalItem) -> Request | Outcome | None:
    call = guard.proposal(run, item)
    return await scripts.arun(guard.approver.propose(call)) if isinstance(call, ToolCall) else call


def _id(item: ToolApprovalItem) -> str:
    return item.call_id or ""


async def _continue(
    agent: Agent[Any], state: RunState[Any], run: Run, options: dict[str, Any]
) -> RunResult:
    options = {k: v for k, v in options.items() if k != "context"}  # the state holds it
    result = await Runner.run(agent, state, **options)
    # The SDK loses a paused sub-agent's approval where one of its own calls has the same id.
    if lost := [each for each in result.interruptions if f"{each.name} {_id(each)}" in run.paused]:
        state = result.to_state()
        for each in lost:
            state.approve(each)
        result = await Runner.run(agent, state, **options)
    return result
