"""Keeps what a reviewer sees of a call equal to what its function receives."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import SecretStr, ValidationError

from agentconsole.client.schemas import admitting, respelled
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.argument_json import to_json
from agentconsole.sdk.arguments import field_errors, merge
from agentconsole.sdk.errors import InvalidArguments, ToolError
from agentconsole.sdk.schema_defaults import with_defaults

T = TypeVar("T")

_MASK = str(SecretStr("secret"))


@dataclass(frozen=True)
class CallArguments(Generic[T]):
    """One call's arguments, validated once. Unless they are changed, `value` itself runs."""

    sent: JsonObject  # as the model or the caller wrote them
    value: T  # after validators, hooks and default factories
    shown: JsonObject
    schema: JsonObject
    validate: Callable[[JsonObject], T]

    def approved(self, args: JsonObject) -> T:
        """Return the value to run with. Raises `ToolError` if none equals these arguments."""
        if _is_equal(respelled(_json(self.value), args, self.schema), args):
            return self.value
        try:
            return self.validate(self.input_for(args))
        except ValidationError as error:
            problems = InvalidArguments(field_errors(error))
        except InvalidArguments as error:
            problems = error
        raise ToolError(f"Not run: the changed arguments do not fit. {problems}")

    def input_for(self, args: JsonObject) -> JsonObject:
        """Return what to validate to get these arguments: what was sent, with just the changes.

        That way a field that nobody set stays unset, and no validator works on its own result.
        """
        wanted = with_defaults(args, self.schema)
        made = _with_made(self.sent, with_defaults(self.sent, self.schema), self.shown)
        for start in (made, self.sent):
            attempt: JsonObject = merge(args, self.shown, start)
            for _ in range(2):  # the second pass pins what a hook had made
                with suppress(ValueError):
                    value = _json(self.validate(attempt))
                    if not (self._differences(value, wanted) or self._gains_mask(attempt)):
                        return attempt
                    attempt = merge(args, respelled(value, args, self.schema), attempt)
        names = self._differences(_json(self.validate(args)), wanted)
        if not names and not self._gains_mask(args):
            return args
        changed = ", ".join(names) or "a secret"
        raise ToolError(
            f"Not run: a reviewer changed the call, and the tool would turn {changed} "
            "into a value that nobody approved. Make the call again if it is still needed."
        )

    def _gains_mask(self, attempt: JsonObject) -> bool:
        """Return True if the input has more masks than what was sent.

        A pydantic secret is shown as asterisks, which must never become its value.
        """
        return jsontext.dumps(attempt).count(_MASK) > jsontext.dumps(self.sent).count(_MASK)

    def _differences(self, value: JsonObject, wanted: JsonObject) -> list[str]:
        """Name the arguments that are not as wanted. One that was left out may default to empty."""
        value = _without_empty_extras(respelled(value, wanted, self.schema), wanted)
        return [name for name in value | wanted if not _is_equal(value.get(name), wanted.get(name))]


def validated(
    sent: JsonObject, value: T, schema: JsonObject, validate: Callable[[JsonObject], T]
) -> CallArguments[T]:
    """Wrap arguments that a framework has turned into `value`. Raises `InvalidArguments`."""
    shown = respelled(_json(value), sent, schema)
    return CallArguments(sent, value, shown, admitting(schema, shown), validate)


def unvalidated(sent: JsonObject, schema: JsonObject) -> CallArguments[JsonObject]:
    """Wrap arguments that only a JSON Schema describes. The console checks them against it."""
    filled = with_defaults(sent, schema)
    return CallArguments(sent, filled, filled, schema, lambda args: with_defaults(args, schema))


def _with_made(sent: Any, filled: Any, shown: Any) -> Any:
    """Add the values that default factories made to `sent`, so that no factory runs again.

    They are those that no default in the schema explains.
    """
    if all(isinstance(each, dict) for each in (sent, filled, shown)):
        made = {key: each for key, each in shown.items() if each and key not in filled}
        return {key: _with_made(v, filled[key], shown.get(key)) for key, v in sent.items()} | made
    if all(isinstance(each, list) for each in (sent, filled, shown)) and len(sent) == len(shown):
        return list(map(_with_made, sent, filled, shown))
    return sent


def _without_empty_extras(value: Any, like: Any) -> Any:
    if isinstance(value, dict) and isinstance(like, dict):
        kept = {k: v for k, v in value.items() if k in like or v not in (None, [], {})}
        return {key: _without_empty_extras(each, like.get(key)) for key, each in kept.items()}
    if isinstance(value, list) and isinstance(like, list) and len(value) == len(like):
        return list(map(_without_empty_extras, value, like))
    return value


def _is_equal(one: Any, other: Any) -> bool:
    return jsontext.digest(one) == jsontext.digest(other)  # Python treats True and 1 as equal


def _json(value: Any) -> JsonObject:
    """Convert a value to JSON as the console will give it back, with NaN as text."""
    converted: JsonObject = json.loads(jsontext.dumps(to_json(value)))
    return converted
