"""Agents and workflows."""

import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args, overload

from agentconsole.runtime import loops
from agentconsole.sdk import callables
from agentconsole.sdk.context import Context
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import Model
from agentconsole.sdk.tools import AnyTool, Tool, require_bound

IfBusy = Literal["queue", "preempt"]

# Called before every model request, so that the tools can follow a mode or a server.
Toolset = Callable[[Context], Iterable[AnyTool] | Awaitable[Iterable[AnyTool]]]


@dataclass(kw_only=True, eq=False)
class Agent:
    """An agent: instructions, a model and tools. A list of models is tried in order.

    `second_opinion` is another model, which checks each call that a person is asked to approve.
    """

    name: str
    model: str | Model | Sequence[str | Model]
    instructions: str | Callable[[Context], str | Awaitable[str]] = ""
    tools: "Sequence[AnyTool | Agent | Toolset] | Toolset" = ()
    description: str = ""
    max_steps: int = 50
    token_budget: int | None = None  # for one turn
    compact_at: int | None = 100_000  # tokens of history
    loop_guard: bool = True
    if_busy: IfBusy = "queue"
    settings: Mapping[str, Any] = field(default_factory=dict)
    second_opinion: str | Model | Sequence[str | Model] | None = None

    fixed_tools: dict[str, AnyTool] = field(init=False, repr=False)
    toolsets: list[Toolset] = field(init=False, repr=False)
    sub_agents: "list[Agent]" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not self.name.strip() or len(self.name) > 100:
            raise SetupError("An agent needs a name, of at most 100 characters.")
        if self.max_steps < 1:
            raise SetupError(f"max_steps of {self.name} must be 1 or more.")
        if self.if_busy not in get_args(IfBusy):
            raise SetupError(f'if_busy of {self.name} must be "queue" or "preempt".')
        given = self.tools if isinstance(self.tools, Sequence) else [self.tools]
        entries = [each.as_tool() if isinstance(each, Agent) else each for each in given]
        self.fixed_tools = self._by_name([each for each in entries if isinstance(each, Tool)])
        self.toolsets = [self._toolset(each) for each in entries if not isinstance(each, Tool)]
        self.sub_agents = [each.agent for each in entries if isinstance(each, AgentTool)]

    @property
    def is_dynamic(self) -> bool:
        """Return True if building a model request runs user code."""
        return bool(self.toolsets) or callable(self.instructions)

    def current_instructions(self, ctx: Context) -> str:
        if isinstance(self.instructions, str):
            return self.instructions
        return str(loops.resolved(self.instructions(ctx)))

    def current_tools(self, ctx: Context) -> Mapping[str, AnyTool]:
        if not self.toolsets:
            return self.fixed_tools
        offered = [each for toolset in self.toolsets for each in loops.resolved(toolset(ctx))]
        return self._by_name([*self.fixed_tools.values(), *offered])

    def as_tool(self, *, name: str | None = None, description: str | None = None) -> "AgentTool":
        """Make this agent a tool for another agent. Its own risky calls still wait for a person."""
        default = self.description or f"Give a task to the {self.name} agent, and get its answer."
        return AgentTool(self, name or self.name, description or default)

    def _by_name(self, tools: Sequence[AnyTool]) -> dict[str, AnyTool]:
        for each in tools:
            require_bound(each)
        if repeated := [name for name, n in Counter(t.name for t in tools).items() if n > 1]:
            raise SetupError(f"{self.name} has two tools named {repeated[0]}. Rename one.")
        return {each.name: each for each in tools}

    def _toolset(self, entry: Any) -> Toolset:
        signature = callables.signature(entry) if callable(entry) else inspect.Signature()
        parameters = list(signature.parameters.values())
        takes_only_context = len(parameters) == 1 and (
            parameters[0].name in ("ctx", "context", "_")
            or parameters[0].annotation in (Context, "Context")
        )
        if not takes_only_context:
            raise SetupError(
                f"{getattr(entry, '__name__', entry)!r} among the tools of {self.name} is not "
                "a tool. Put @tool on it."
            )
        toolset: Toolset = entry
        return toolset


@dataclass(kw_only=True, eq=False)
class OutsideAgent:
    """Gives a second opinion to an agent that runs elsewhere, and proposes calls under `name`.

    `instructions` tells the second model what that agent may do.
    """

    name: str
    second_opinion: str | Model | Sequence[str | Model]
    instructions: str = ""

    def current_instructions(self, ctx: Context) -> str:
        return self.instructions


class AgentTool(Tool[..., str]):
    def __init__(self, agent: Agent, name: str, description: str) -> None:
        def delegate(ctx: Context, task: str) -> str:
            """Delegate.

            Args:
                task: What to do, with all that the agent needs: it sees nothing else.
            """
            return ctx.run_agent(agent, task)

        super().__init__(delegate, name=name, description=description, effect="read", timeout=None)
        self.agent = agent


@dataclass(kw_only=True, eq=False)
class Workflow(Agent):
    """An agent whose turn is `function(ctx, message)`. What that returns is its answer."""

    function: Callable[[Context, str], Any]
    model: str | Model | Sequence[str | Model] = ()  # for `ctx.generate`

    def __call__(self, ctx: Context, message: str) -> Any:
        return self.function(ctx, message)


@overload
def workflow(function: Callable[[Context, str], Any], /) -> Workflow: ...


@overload
def workflow(**options: Any) -> Callable[[Callable[[Context, str], Any]], Workflow]: ...


def workflow(function: Callable[[Context, str], Any] | None = None, /, **options: Any) -> Any:
    """Turn a function that takes `(ctx, message)` into a resumable agent."""

    def build(decorated: Callable[[Context, str], Any]) -> Workflow:
        if len(callables.signature(decorated).parameters) != 2:
            raise SetupError(f"The workflow {decorated.__name__} must take (ctx, message).")
        defaults = {"name": decorated.__name__, "description": inspect.getdoc(decorated) or ""}
        return Workflow(function=decorated, **(defaults | options))

    return build(function) if function else build
