"""Decides whether a model's call is the same as a recorded one."""

from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any

from agentconsole.core.display.diffs import differences
from agentconsole.core.display.text import shortened
from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import FieldError, InvalidArguments
from agentconsole.sdk.schema_defaults import with_defaults
from agentconsole.sdk.tools import AnyTool
from interventions.quality.evals.cases import Call

_MAX_DIFFERENCES = 3
_MAX_VALUE_CHARS = 60


class NewCall:
    """A call that the model has just made. It is compared, and never run.

    `ignored` holds names such as `note` or `refund.note`. Raises `InvalidArguments`.
    """

    def __init__(self, tool: AnyTool, arguments: str, ignored: Collection[str]) -> None:
        try:
            args = jsontext.loads_exactly(arguments.strip() or "{}")
        except ValueError:
            args = None
        if not isinstance(args, dict):
            raise InvalidArguments([FieldError((), "They are not a JSON object.")])
        try:
            args = tool.arguments.settle(args)
        except InvalidArguments as invalid:  # a masked secret need not fit
            masked = {*tool.secret, *(name for name in args if args[name] == masking.MASK)}
            if not all(each.path and each.path[0] in masked for each in invalid.errors):
                raise
        self.tool, self.args = tool, args
        self._ignored = {*tool.secret, *(each.removeprefix(f"{tool.name}.") for each in ignored)}

    def __str__(self) -> str:
        shown = jsontext.dumps_exactly(masking.mask_arguments(self.args, self.tool.secret))
        return f"{self.tool.name} {shortened(shown, 3 * _MAX_VALUE_CHARS)}"

    def matches(self, recorded: Call | None) -> bool:
        return bool(recorded and recorded.tool == self.tool.name and not self._differing(recorded))

    def differences_from(self, expected: Call) -> str:
        names = self._differing(expected)
        was, now = (_only(names, each) for each in (expected.args, self.args))
        found = [
            f"{each.path} is {'missing' if each.was_removed else _brief(each.after)}"
            + (", which is extra" if each.was_added else f", not {_brief(each.before)}")
            for each in differences(was, now)
        ]
        more = ["and more"] if len(found) > _MAX_DIFFERENCES else []
        return "; ".join(found[:_MAX_DIFFERENCES] + more)

    def _differing(self, recorded: Call) -> set[str]:
        """Compare what the tool would receive, so that `20` equals `"20.00"` for a `Decimal`."""
        arguments, both = self.tool.arguments, (self.args, recorded.args)
        try:
            ours, theirs = (arguments.values(arguments.settle(each)) for each in both)
            is_same = jsontext.same
        except InvalidArguments:  # a secret is masked, or the tool has changed
            ours, theirs = (with_defaults(each, arguments.schema) for each in both)
            is_same = _is_alike
        masked = {name for name, value in recorded.args.items() if value == masking.MASK}
        names = {*ours, *theirs} - self._ignored - masked
        return {name for name in names if not is_same(ours.get(name), theirs.get(name))}


def _is_alike(one: Any, other: Any) -> bool:
    """Compare JSON that was not validated, in which a number may have been stored as text."""
    if isinstance(one, dict) and isinstance(other, dict):
        return all(_is_alike(one.get(key), other.get(key)) for key in one | other)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_alike, one, other))
    if isinstance(one, str) != isinstance(other, str):
        with suppress(ArithmeticError):
            return Decimal(str(one)) == Decimal(str(other))
    return jsontext.same(one, other)


def _only(names: Collection[str], args: JsonObject) -> JsonObject:
    return {name: value for name, value in args.items() if name in names}


def _brief(value: Any) -> str:
    return shortened(jsontext.dumps_exactly(value), _MAX_VALUE_CHARS)
