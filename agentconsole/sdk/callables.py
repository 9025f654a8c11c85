"""Reads and calls what authors pass as a tool: a function, a method, a partial or an object."""

import functools
import inspect
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any, get_type_hints

from agentconsole.sdk.errors import SetupError

if sys.version_info >= (3, 14):
    import annotationlib  # deptry: ignore[DEP001]


def underlying(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function that holds the name, the docstring and the type hints."""
    while isinstance(function, functools.partial):
        function = function.func
    if hasattr(function, "__qualname__"):
        return function
    if not callable(function):
        raise SetupError(f"A tool must be a function, not {function!r}. Put @tool nearest to it.")
    method: Callable[..., Any] = function.__call__  # type: ignore[operator]
    return method


def name_of(function: Callable[..., Any]) -> str:
    found = underlying(function)
    is_object = found.__name__ == "__call__" and inspect.ismethod(found)
    return type(getattr(found, "__self__", None)).__name__ if is_object else found.__name__


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature, even if a type hint names something that is not defined yet.

    Python 3.14 allows such a hint without quotes, and `inspect.signature` would evaluate it.
    """
    if sys.version_info >= (3, 14):
        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return the parameters that are still to be filled.

    Those that a partial bound are left out, so that a model cannot override them.
    """
    bound = function.keywords if isinstance(function, functools.partial) else {}
    found = signature(function).parameters
    return [each for name, each in found.items() if name not in bound]


def type_hints(function: Callable[..., Any], *, include_extras: bool = True) -> dict[str, Any]:
    try:
        return get_type_hints(underlying(function), include_extras=include_extras)
    except NameError as error:
        raise SetupError(
            f"A type hint of {name_of(function)} cannot be read ({error}). "
            "Define or import that type at the top level of the module."
        ) from None


def run_generator(result: Any) -> Any:
    """Turn a generator into the list of what it yields, since its body has yet to run.

    An async generator becomes a coroutine. Any other result is returned as it is.
    """
    if inspect.isasyncgen(result):
        return _collect(result)
    return list(result) if inspect.isgenerator(result) else result


async def _collect(generator: AsyncIterator[Any]) -> list[Any]:
    return [each async for each in generator]
