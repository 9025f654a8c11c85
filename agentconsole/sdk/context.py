"""What a tool or a workflow knows of its session, and how it pauses."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, get_args, overload

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from typing_extensions import TypeForm, TypeVar

from agentconsole.runtime import jsontext, plain_json
from agentconsole.sdk.arguments import Arguments
from agentconsole.sdk.errors import InvalidArguments, SetupError, ToolError
from agentconsole.sdk.evidence import Evidence, File
from agentconsole.sdk.model import Model, ModelRequest, UserMessage
from agentconsole.sdk.operations import (
    Ask,
    CallTool,
    Effect,
    HandOver,
    Host,
    Priority,
    Receive,
    RunAgent,
    Step,
)
from agentconsole.sdk.replay import captures, sets
from agentconsole.sdk.replay.scripts import Replay, Script, run_async, run_blocking

T = TypeVar("T")
R_co = TypeVar("R_co", covariant=True)
Answer = TypeVar("Answer", default=str)
Sent = TypeVar("Sent", default=Any)

DEFAULT_TIMEOUT = 300.0


@dataclass(frozen=True)
class Customer:
    id: str
    name: str = ""
    url: str = ""


@dataclass(frozen=True)
class Approval:
    """Who allowed a call: one or more people, or a rule."""

    by: tuple[str, ...] = ()
    rule: str | None = None
    comment: str = ""
    modified: bool = False


@dataclass(frozen=True)
class SessionMessage:
    """One entry of `ctx.messages`: something that was said, or the result of a tool."""

    role: Literal["customer", "staff", "agent", "tool"]
    text: str
    name: str = ""  # the tool, or the member of staff


class _Tool(Protocol[R_co]):
    name: str
    arguments: Arguments

    def __call__(self, *args: Any, **kwargs: Any) -> R_co: ...


class _Agent(Protocol):
    name: str


@dataclass(frozen=True, kw_only=True)
class Context(captures.Ignored):
    """The session of a tool or a workflow, and the methods with which it pauses.

    A tool gets it if its first parameter has this type. After a pause the function runs again from
    the top. Finished asks, steps and calls return their stored results. All other code runs again,
    so effects belong inside steps.
    """

    session_id: str
    customer: Customer | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    approval: Approval | None = None
    call_id: str = ""
    effect: Effect = "write"
    host: Host | None = field(default=None, repr=False)
    load_messages: Callable[[], Sequence[SessionMessage]] = field(default=tuple, repr=False)

    @property
    def idempotency_key(self) -> str:
        """A key that is the same on every attempt at one call, and different for every other."""
        return f"{self.session_id}:{self.call_id}"

    @property
    def cancelled(self) -> bool:
        """True once the turn was stopped or the call timed out."""
        return self.host is not None and self.host.cancelled

    @property
    def files(self) -> Sequence[File]:
        """The files on the session's messages, oldest first."""
        return self.host.files() if self.host else ()

    @cached_property
    def messages(self) -> Sequence[SessionMessage]:
        """The conversation and the results of tools, oldest first. They are read on first use.

        A hook gets all of them. A body gets those from before its call, so that it reads the same
        after a pause. In a sub-agent, they begin with the conversation of its root.
        """
        return tuple(self.load_messages())

    def ask(
        self,
        reason: str,
        *,
        answer: TypeForm[Answer] = str,  # type: ignore[assignment]
        code: str = "question",
        priority: Priority = "normal",
        evidence: Sequence[Evidence] = (),
        default: Any = None,
        name: str | None = None,
    ) -> Answer:
        """Wait for a person's answer, in a form made from its type. Raises `Rejected`."""
        return run_blocking(self._ask(reason, answer, code, priority, evidence, default, name))

    async def aask(
        self,
        reason: str,
        *,
        answer: TypeForm[Answer] = str,  # type: ignore[assignment]
        code: str = "question",
        priority: Priority = "normal",
        evidence: Sequence[Evidence] = (),
        default: Any = None,
        name: str | None = None,
    ) -> Answer:
        return await run_async(self._ask(reason, answer, code, priority, evidence, default, name))

    def step(
        self,
        name: str,
        function: Callable[[], T],
        *,
        effect: Effect | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> T:
        """Run the function once, and return its stored result on every replay.

        The policy does not judge steps.
        """
        result: T = run_blocking(self._step(name, function, effect, timeout))
        return result

    @overload
    async def astep(
        self,
        name: str,
        function: Callable[[], Awaitable[T]],
        *,
        effect: Effect | None = ...,
        timeout: float | None = ...,
    ) -> T: ...

    @overload
    async def astep(
        self,
        name: str,
        function: Callable[[], T],
        *,
        effect: Effect | None = ...,
        timeout: float | None = ...,
    ) -> T: ...

    async def astep(
        self,
        name: str,
        function: Callable[[], Any],
        *,
        effect: Effect | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> Any:
        return await run_async(self._step(name, function, effect, timeout))

    @overload
    def call(self, tool: _Tool[Awaitable[T]], /, **args: Any) -> T: ...

    @overload
    def call(self, tool: _Tool[T], /, **args: Any) -> T: ...

    def call(self, tool: _Tool[Any], /, **args: Any) -> Any:
        """Call a tool as a model would, through its check and the policy. Raises `ToolError`."""
        return run_blocking(self._call(tool, args))

    async def acall(self, tool: _Tool[Any], /, **args: Any) -> Any:
        return await run_async(self._call(tool, args))

    def receive(self, name: str, *, answer: TypeForm[Sent] = Any) -> Sent:
        """Wait for an outside system to send the callback of this name."""
        return run_blocking(self._receive(name, answer))

    async def areceive(self, name: str, *, answer: TypeForm[Sent] = Any) -> Sent:
        return await run_async(self._receive(name, answer))

    def run_agent(self, agent: _Agent, message: str) -> str:
        """Give a task to another agent, in a child session, and return its final answer."""
        return run_blocking(self._run_agent(agent, message))

    async def arun_agent(self, agent: _Agent, message: str) -> str:
        return await run_async(self._run_agent(agent, message))

    def generate(
        self, prompt: str, *, model: str | Model | None = None, instructions: str = ""
    ) -> str:
        """Ask a model (by default the agent's) once, and keep its text as a step."""
        return run_blocking(self._generate(prompt, model, instructions))

    async def agenerate(
        self, prompt: str, *, model: str | Model | None = None, instructions: str = ""
    ) -> str:
        return await run_async(self._generate(prompt, model, instructions))

    def hand_over(self, reason: str, *, priority: Priority = "high") -> None:
        """Ask a person to take the conversation, which ends the turn. Raises `Rejected`."""
        run_blocking(self._replay.perform("hand_over", HandOver(reason, _checked(priority))))

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self._running_host)

    @property
    def _running_host(self) -> Host:
        if self.host is None:
            raise SetupError(
                "Only the body of a tool or a workflow can pause or take steps, not a check or "
                "the instructions. In a test, get a context from agentconsole.testing."
            )
        return self.host

    def _ask(
        self,
        reason: str,
        answer: TypeForm[T],
        code: str,
        priority: Priority,
        evidence: Sequence[Evidence],
        default: Any,
        name: str | None,
    ) -> Script[T]:
        adapter: TypeAdapter[T] = TypeAdapter(answer)
        schema, prefilled = adapter.json_schema(), to_jsonable_python(sets.fix_order(default))
        question = Ask(reason, code, _checked(priority), schema, tuple(evidence), prefilled)
        return self._replay.ask(name or code, question, adapter)

    def _step(
        self, name: str, function: Callable[[], Any], effect: Effect | None, timeout: float | None
    ) -> Script[Any]:
        step = Step(known_effect(effect or self.effect), timeout, captures.digest(function))
        return self._replay.step(name, function, step)

    def _call(self, tool: _Tool[Any], args: Mapping[str, Any]) -> Script[Any]:
        if not hasattr(tool, "arguments"):
            raise SetupError(f"ctx.call takes a function with @tool on it, not {tool!r}.")
        try:
            encoded = tool.arguments.encode(args)
        except InvalidArguments as error:
            raise ToolError(f"Not run: the arguments do not fit. {error}") from None
        return self._replay.perform(tool.name, CallTool(tool, encoded, plain_json.jsonable(args)))

    def _receive(self, name: str, answer: TypeForm[T]) -> Script[T]:
        value = yield from self._replay.perform(name, Receive(name))
        adapter: TypeAdapter[T] = TypeAdapter(answer)
        return sets.fix_order(adapter.validate_python(value))  # type: ignore[no-any-return]

    def _run_agent(self, agent: _Agent, message: str) -> Script[str]:
        return self._replay.perform(agent.name, RunAgent(agent.name, message))

    def _generate(self, prompt: str, model: str | Model | None, instructions: str) -> Script[str]:
        request = ModelRequest(instructions, [UserMessage(prompt)])
        host = self._running_host
        step = Step("read", None, jsontext.digest([prompt, instructions])[:12])
        return self._replay.step(
            "generate", lambda: host.generate(model, request).result().text, step
        )


def run_with(ctx: Context, function: Callable[[], T]) -> T:
    """Run the tool or workflow that was given this context. Only the runner calls this."""
    return ctx._replay.run(function)


def known_effect(effect: Effect) -> Effect:
    if effect not in get_args(Effect):
        raise SetupError(f"effect must be one of {', '.join(get_args(Effect))}, not {effect!r}.")
    return effect


def _checked(priority: Priority) -> Priority:
    if priority not in get_args(Priority):
        known = ", ".join(get_args(Priority))
        raise SetupError(f"priority must be one of {known}, not {priority!r}.")
    return priority
