"""Tools: plain functions, with what the console needs to know about them."""

import functools
import inspect
import re
import string
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MethodType
from typing import Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload
from weakref import WeakSet

import docstring_parser

from agentconsole.runtime import jsontext, loops, masking
from agentconsole.runtime.branches import current_branch
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk import callables
from agentconsole.sdk.arguments import Arguments, TypedArguments
from agentconsole.sdk.context import DEFAULT_TIMEOUT, Context, known_effect
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.evidence import Evidence
from agentconsole.sdk.model import ToolSpec
from agentconsole.sdk.operations import Effect
from agentconsole.sdk.replay import captures, sets

P = ParamSpec("P")
R = TypeVar("R")

# What both OpenAI and Anthropic accept.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")

_defined: WeakSet["Tool[..., Any]"] = WeakSet()
_defined_lock = threading.Lock()
_is_disabled = threading.Event()


class ToolOptions(TypedDict, total=False):
    """The options of `@tool`.

    The hooks `summary`, `check`, `preview`, `evidence`, `warnings` and `labels` can each declare
    any of the tool's arguments, and `ctx`.
    """

    name: str
    description: str
    effect: Effect
    summary: str | Callable[..., str]
    check: Callable[..., Any]
    preview: Callable[..., Any]
    evidence: Callable[..., Any]
    warnings: Callable[..., Any]
    labels: Callable[..., Any]
    locked: Collection[str]
    secret: Collection[str]
    timeout: float | None
    review_result: bool


class Tool(Generic[P, R]):
    """A function that an agent can call.

    Calling it directly runs the plain function, with no check and no policy.
    """

    def __init__(
        self,
        function: Callable[P, R],
        *,
        arguments: Arguments | None = None,
        **options: Unpack[ToolOptions],
    ) -> None:
        if unknown := options.keys() - ToolOptions.__annotations__.keys():
            known = ", ".join(ToolOptions.__annotations__)
            raise SetupError(f"@tool has no option {min(unknown)!r}. It has: {known}.")
        source = callables.underlying(function)
        functools.update_wrapper(self, source, updated=())
        docstring = docstring_parser.parse(inspect.getdoc(source) or "")
        parameters = callables.parameters(function)
        self._options = options
        self._needs_instance = bool(parameters) and _is_receiver(parameters[0], source)
        parameters = parameters[self._needs_instance :]
        first = parameters[0].name if parameters else ""
        self.function = function
        self.takes_context = (
            callables.type_hints(function, include_extras=False).get(first) is Context
        )
        self.name = options.get("name") or callables.name_of(function)
        self.ref = f"{source.__module__}:{source.__qualname__}:{self.name}"
        self.description = options.get("description") or (docstring.description or "").strip()
        self.effect = known_effect(options.get("effect", "write"))
        self.summary = options.get("summary")
        self.check = options.get("check")
        self.preview = options.get("preview")
        self.evidence = options.get("evidence")
        self.warnings = options.get("warnings")
        self.labels = options.get("labels")
        self.secret = _names(options.get("secret", ()))
        self.locked = _names([*_names(options.get("locked", ())), *self.secret])
        self.timeout = options.get("timeout", DEFAULT_TIMEOUT)
        self.review_result = options.get("review_result", False)
        self.arguments = arguments or TypedArguments(
            function,
            parameters[self.takes_context :],
            {each.arg_name: each.description for each in docstring.params if each.description},
        )
        self.spec = ToolSpec(self.name, self.description, self.arguments.schema)
        # An approval holds for one version: rewording a description does not make a new one.
        self.version = jsontext.digest([self.effect, _without_prose(self.arguments.schema)])
        self._refuse_mistakes()
        self._captured = captures.digest(function)
        self._defined_at = time.time()
        # A tool that is made while another tool or a workflow runs may belong to one customer, so
        # no lookup may find it.
        self._is_local = current_branch.get() is not None and "<locals>" in self.ref
        if not self._needs_instance:
            with _defined_lock:
                _defined.add(self)

    def __get__(self, instance: object, owner: type | None = None) -> "AnyTool":
        """Bind a method's tool to its instance, once."""
        if not self._needs_instance or instance is None:
            return self
        bound = getattr(instance, "__dict__", {}).setdefault("_bound_tools", {})
        # the instance may be a copy
        if self not in bound or bound[self].function.__self__ is not instance:
            bound[self] = Tool(MethodType(self.function, instance), **self._options)
        return bound[self]  # type: ignore[no-any-return]

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        self._require_enabled()
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<{self.effect} tool {self.name}>"

    @property
    def looks_things_up(self) -> bool:
        """Whether it has a hook whose answer can change while a request waits."""
        return any((self.check, self.preview, self.evidence, self.warnings, self.labels))

    def invoke(self, ctx: Context, args: JsonObject, sent: Any = None) -> Any:
        """Call the function with settled arguments. An async tool returns its coroutine."""
        self._require_enabled()
        function: Callable[..., Any] = self.function
        values = self.arguments.values(args, sent)
        if not self.takes_context:
            return callables.run_generator(function(**values))
        values = {name: sets.fix_order(each) for name, each in values.items()}
        return callables.run_generator(function(ctx, **values))

    def headline(self, args: JsonObject, sent: Any = None, ctx: Context | None = None) -> str:
        """Return the summary that a reviewer reads first.

        If `summary` raises, the tool's name is used, so that the request still opens.
        """
        plain = plain_headline(self.name)
        if self.summary is None:
            return plain
        try:
            values = masking.mask_arguments(self.arguments.values(args, sent), self.secret)
            if isinstance(self.summary, str):
                return self.summary.format_map(values)
            return str(_call_hook(self.summary, ctx, values))
        except Exception:
            return plain

    def run_check(self, ctx: Context, args: JsonObject, sent: Any = None) -> Mapping[str, Any]:
        """Run the tool's check and return its facts, or raise `ToolError`. This blocks."""
        facts = self._run(self.check, ctx, args, sent)
        if facts is None:
            return {}
        if isinstance(facts, Mapping) or hasattr(facts, "__dict__"):
            return facts if isinstance(facts, Mapping) else vars(facts)
        raise SetupError(
            f"The check of {self.name} returned a {type(facts).__name__}. Return a dict of "
            "facts or None, or raise ToolError to refuse the call."
        )

    def run_preview(self, ctx: Context, args: JsonObject, sent: Any = None) -> Any:
        return self._run(self.preview, ctx, args, sent)

    def gather_evidence(
        self, ctx: Context, args: JsonObject, sent: Any = None
    ) -> Sequence[Evidence]:
        found = self._run(self.evidence, ctx, args, sent) or ()
        return [found] if isinstance(found, Evidence) else list(found)

    def gather_warnings(self, ctx: Context, args: JsonObject, sent: Any = None) -> Sequence[str]:
        """Run the `warnings` hook, which may return nothing or one text, or yield several."""
        found = self._run(self.warnings, ctx, args, sent) or ()
        if isinstance(found, Mapping) or not isinstance(found, Iterable):
            raise SetupError(f"Return a text or a list of texts, not a {type(found).__name__}.")
        texts = (
            str(each).strip() for each in ([found] if isinstance(found, str) else found) if each
        )
        return list(dict.fromkeys(filter(None, texts)))

    def gather_labels(self, ctx: Context, args: JsonObject, sent: Any = None) -> Mapping[str, str]:
        """Run the `labels` hook, and return the words for each id."""
        found = self._run(self.labels, ctx, args, sent) or {}
        if not isinstance(found, Mapping):
            raise SetupError(f"Return a dict from ids to labels, not a {type(found).__name__}.")
        return {str(key): str(label) for key, label in found.items() if label}

    def _run(
        self, hook: Callable[..., Any] | None, ctx: Context, args: JsonObject, sent: Any
    ) -> Any:
        return _call_hook(hook, ctx, self.arguments.values(args, sent)) if hook else None

    def _require_enabled(self) -> None:
        if _is_disabled.is_set():
            raise SetupError(
                f"The agent's own code calls the tool {self.name}, and no tool may run in an "
                "evaluation. Take what it needs from ctx, or from a function that is not a tool."
            )

    def _refuse_mistakes(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise SetupError(
                f"A model cannot call a tool named {self.name!r}. "
                "Pass name=, with up to 64 letters, digits, _ and -."
            )
        for option in ("warnings", "labels"):
            if (hook := getattr(self, option)) is not None and not callable(hook):
                raise SetupError(f"The option {option} of {self.name} must be a function.")
        template = self.summary if isinstance(self.summary, str) else ""
        fields = [field for _, field, _, _ in string.Formatter().parse(template) if field]
        named = [*self.locked, *(re.split(r"[.\[]", field)[0] for field in fields)]
        known = self.arguments.schema.get("properties", {})
        if unknown := [name for name in named if name not in known]:
            raise SetupError(
                f"The options of {self.name} name {unknown[0]!r}, which is not one of its "
                f"arguments ({', '.join(known) or 'it has none'})."
            )


AnyTool = Tool[..., Any]


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...


@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...


def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a function a tool. Without an `effect` it is a write, and so asks a person."""
    if function is None:
        return lambda decorated: Tool(decorated, **options)
    return Tool(function, **options)


@contextmanager
def tools_disabled() -> Iterator[None]:
    """Make every tool in this process raise `SetupError` instead of running, in any thread."""
    _is_disabled.set()
    try:
        yield
    finally:
        _is_disabled.clear()


def plain_headline(tool_name: str) -> str:
    return tool_name.replace("_", " ").capitalize()


def locator(tool: AnyTool) -> str:
    """Name a tool so that another process can find it, even among others from one factory."""
    return f"{tool.ref}#{'local' if tool._is_local else tool._captured}"


def captured_by(tool: AnyTool) -> str:
    return tool._captured


def defined_at(tool: AnyTool) -> float:
    return tool._defined_at


def defined_tool(wanted: str) -> AnyTool | None:
    """Find the one tool with this locator. It need not be among its agent's tools."""
    found = [each for each in defined_tools() if wanted in (each.ref, locator(each))]
    return found[0] if len(found) == 1 and not found[0]._is_local else None


def defined_tools() -> list[AnyTool]:
    with _defined_lock:
        return list(_defined)


def require_bound(tool: AnyTool) -> None:
    if tool._needs_instance:
        raise SetupError(f"{tool.name} is a method. Take it from an instance, not from its class.")


def _is_receiver(first: inspect.Parameter, function: Callable[..., Any]) -> bool:
    owner = function.__qualname__.rpartition(".")[0]
    return first.name in ("self", "cls") and bool(owner) and not owner.endswith("<locals>")


def _call_hook(hook: Callable[..., Any], ctx: Context | None, values: dict[str, Any]) -> Any:
    """Call a hook with the arguments that it declares.

    Any other required parameter gets all the arguments as a dict, unless it is the context.
    """
    given: dict[str, Any] = {}
    for name, parameter in callables.signature(hook).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            given = values | given
        elif name in values:
            given[name] = values[name]
        elif name in ("ctx", "context") or parameter.annotation in (Context, "Context"):
            given[name] = ctx
        elif parameter.default is parameter.empty:
            given[name] = values
    return loops.resolved(callables.run_generator(hook(**given)))


def _names(names: Collection[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def _without_prose(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_prose(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_prose(value)
        for key, value in schema.items()
        if not (key in ("description", "title") and isinstance(value, str))
    }
