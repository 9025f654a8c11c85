"""Puts a case's conversation to an agent's model, and judges the calls that it makes.

This does not use the runner. It reads the tools' names and schemas, and answers each call from
the recording, so no path leads from here to a tool, a hook, a sub-agent or the database.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from agentconsole.core.display.text import shortened
from agentconsole.sdk.agent import Agent
from agentconsole.sdk.errors import InvalidArguments
from agentconsole.sdk.model import (
    AssistantMessage,
    Model,
    ModelError,
    ModelRequest,
    Reply,
    ToolCall,
    ToolResult,
)
from agentconsole.sdk.tools import AnyTool
from interventions.quality.evals.cases import Case
from interventions.quality.evals.matching import NewCall
from interventions.quality.evals.results import Outcome, Result
from sessions.log.events import call_id_at
from sessions.runner.model.model_call import model_loop

MAX_STEPS = 10

_NOT_RECORDED = "This lookup is not available now. Go on with what you already know."


class AgentRun:
    """Asks the model until it makes the call in question or another write, or ends its turn."""

    def __init__(self, case: Case, agent: Agent, model: Model, ignored: Collection[str]) -> None:
        self._case, self._agent, self._model, self._ignored = case, agent, model, ignored
        self._messages = list(case.for_model())
        self._recording = list(case.recording)
        self._unrecorded: list[NewCall] = []  # lookups that had no answer
        self._refusals: list[str] = []  # of calls that named no tool, or did not fit theirs
        self._to_judge: list[NewCall] = []

    def result(self) -> Result:
        """Raises `ModelError`, and whatever the agent's instructions or toolsets raise."""
        for _ in range(steps := min(MAX_STEPS, self._agent.max_steps)):
            ctx = self._case.context()
            tools = self._agent.current_tools(ctx)
            reply = self._ask(self._agent.current_instructions(ctx), tools)
            if not reply.calls:
                said = shortened(" ".join(reply.text.split()), 160)
                return self._judge_no_call(f"It answers “{said}”", has_ended=True)
            position = len(self._messages)
            calls = [replace(c, id=call_id_at(position, n)) for n, c in enumerate(reply.calls)]
            results = [self._answer(call, tools) for call in calls]
            if self._to_judge:
                return self._judge_calls()
            said_so_far = AssistantMessage(
                reply.text, calls, reply.reasoning, reply.model, reply.provider_state
            )
            self._messages += [said_so_far, *results]
        return self._judge_no_call(f"It makes no such call in {steps} steps.", has_ended=False)

    def _ask(self, instructions: str, tools: Mapping[str, AnyTool]) -> Reply:
        specs = [tool.spec for tool in tools.values()]
        request = ModelRequest(instructions, self._messages, specs, settings=self._agent.settings)
        reply = model_loop.submit(self._model.complete(request, lambda progress: None)).result()
        if reply.truncated:
            raise ModelError("The reply was cut off by the token limit.")
        return reply

    def _answer(self, made: ToolCall, tools: Mapping[str, AnyTool]) -> ToolResult:
        """Answer a call from the recording, or else set it aside to be judged."""
        failure = ToolResult(made.id, made.name, _NOT_RECORDED, is_error=True)
        try:
            call = NewCall(tools[made.name], made.arguments, self._ignored)
        except (KeyError, InvalidArguments) as error:
            is_unknown = made.name not in tools
            why = "There is no such tool." if is_unknown else f"The arguments do not fit. {error}"
            self._refusals.append(f"Its call of {made.name[:64]} was refused. {why}")
            return replace(failure, text=f"Not run. {why}")
        is_read = call.tool.effect == "read"
        known = [*self._case.earlier_calls, *self._recording] if is_read else self._recording
        recorded = next((each for each in reversed(known) if call.matches(each)), None)
        is_subject = call.matches(self._case.expected) or call.matches(self._case.proposed)
        if is_subject and not (recorded and self._to_judge):  # the reply may have held it twice
            self._to_judge.append(call)
        elif recorded:
            if not is_read:
                self._recording.remove(recorded)  # a second one would be a new write
            return replace(failure, text=recorded.result, is_error=recorded.is_error)
        else:
            (self._unrecorded if is_read else self._to_judge).append(call)
        return failure

    def _judge_calls(self) -> Result:
        case, expected, calls = self._case, self._case.expected, self._to_judge
        if right := next((each for each in calls if each.matches(expected)), None):
            others = [each for each in calls if each is not right]
            return self._wrong(f"It also calls {others[0]}") if others else self._right()
        if expected is None:
            if any(each.matches(case.proposed) for each in calls):
                return self._wrong("It makes the same call.")
            return Result(Outcome.UNCLEAR, f"It now calls {calls[0]}")
        if near := next((each for each in calls if each.tool.name == expected.tool), None):
            return self._wrong(near.differences_from(expected))
        return self._wrong(f"It calls {calls[0]}")

    def _judge_no_call(self, what_happened: str, *, has_ended: bool) -> Result:
        obstacles = [
            *(f"The recording lacks {each}." for each in self._unrecorded),
            *self._refusals,
        ]
        detail = " ".join([what_happened, *obstacles[:1]])
        if self._case.expected:
            return self._wrong(detail)
        # A model that was hindered may have held back for that reason alone.
        return self._right() if has_ended and not obstacles else Result(Outcome.UNCLEAR, detail)

    def _right(self) -> Result:
        return Result(Outcome.STILL_RIGHT if self._case.was_right else Outcome.FIXED)

    def _wrong(self, detail: str) -> Result:
        if self._case.was_right:
            return Result(Outcome.NEWLY_WRONG, detail, is_regression=True)
        return Result(Outcome.STILL_WRONG, detail)
