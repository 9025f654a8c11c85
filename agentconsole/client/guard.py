"""The decorator that puts the console in front of a function."""

import functools
import inspect
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from agentconsole.client import once, scripts
from agentconsole.client.arguments import CallArguments, validated
from agentconsole.client.proposals import Call, Review, current_conversation
from agentconsole.client.scripts import Script
from agentconsole.client.transport import Transport
from agentconsole.client.values import Outcome
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk import callables
from agentconsole.sdk.argument_json import to_json
from agentconsole.sdk.arguments import TypedArguments
from agentconsole.sdk.errors import Rejected, SetupError, ToolError

F = TypeVar("F", bound=Callable[..., Any])

Key = str | Callable[[Mapping[str, Any]], str]


@dataclass(frozen=True)
class Guard:
    http: Transport
    agent: str
    review: Review
    tool: str | None
    key: Key | None
    hidden: Collection[str]
    wait: float | None

    def __post_init__(self) -> None:
        if not isinstance(self.agent, str):
            raise SetupError('guard needs the name of an agent, as in @console.guard("billing").')

    def __call__(self, function: F) -> F:
        name, code = callables.name_of(function), callables.underlying(function)
        if inspect.isgeneratorfunction(code) or inspect.isasyncgenfunction(code):
            raise SetupError(f"{name} is a generator, whose end cannot be reported.")
        signature = callables.signature(function)
        unseen = {"self", "cls", *self.hidden}
        shown = [each for each in callables.parameters(function) if each.name not in unseen]
        arguments = TypedArguments(function, shown, {})

        def guarded(*args: Any, **kwargs: Any) -> Script[Any]:
            given = signature.bind(*args, **kwargs).arguments
            passed = {each: given.pop(each) for each in unseen & given.keys()}
            checked = _checked(arguments, given)
            call = self._call(self.tool or name, checked)
            body = once.Body(lambda approved: function(**passed, **checked.approved(approved)))
            request = yield from once.propose(self.http, call, fixed=given.keys())
            end = yield from once.perform(self.http, call, request, body, timeout=self.wait)
            return end.value if isinstance(end, once.Ran) else _recalled(end, function)

        def blocking(*args: Any, **kwargs: Any) -> Any:
            return scripts.run(guarded(*args, **kwargs))

        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            return await scripts.arun(guarded(*args, **kwargs))

        wrapper = awaiting if inspect.iscoroutinefunction(code) else blocking
        return cast(F, functools.wraps(function)(wrapper))

    def _call(self, tool: str, arguments: CallArguments[JsonObject]) -> Call:
        values = arguments.value
        key = f"{self.agent}:{tool}:{self._key(values)}"
        call = Call(
            agent=self.agent,
            conversation=key,
            key=key,
            tool=tool,
            args=arguments.shown,
            schema=arguments.schema,
        )
        return current_conversation().applied(self.review.applied(call, values))

    def _key(self, values: Mapping[str, Any]) -> str:
        if self.key is None:
            return uuid.uuid4().hex
        return self.key.format_map(values) if isinstance(self.key, str) else self.key(values)


def _checked(arguments: TypedArguments, given: JsonObject) -> CallArguments[JsonObject]:
    """Validate the caller's arguments.

    Their spelling is not kept, so that with one key `480` and `480.0` are the same call.
    """
    checked = validated({}, arguments.values(given), arguments.schema, arguments.values)
    return replace(checked, sent=to_json(given, skip_unset=True))


def _recalled(outcome: Outcome, function: Callable[..., Any]) -> Any:
    if outcome.status == "error":
        raise ToolError(outcome.text)
    if outcome.status != "ok":
        raise Rejected(outcome.text, outcome=outcome.status, comment=outcome.comment)
    try:
        hint = callables.type_hints(function, include_extras=False).get("return", Any)
        return TypeAdapter(hint).validate_python(outcome.result)
    # such as a person's own words; the call did happen
    except (ValidationError, PydanticUserError):
        return outcome.result
