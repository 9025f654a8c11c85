"""Evaluates a condition in CEL. Any result other than a boolean raises `ConditionFailed`."""

import functools
import operator
import re
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from itertools import product
from typing import Any, TypeAlias

from cel_expr_python import cel

from agentconsole.runtime import bounded_validation
from interventions.policy import operators, times

Operator = Callable[[Any, Any], Any]
Bound: TypeAlias = cel.Activation

_T = cel.Type
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS: dict[str, Operator] = {
    **{sign: functools.partial(operators.order, sign, holds) for sign, holds in _ORDERS.items()},
    "==": operators.equal,
    "!=": lambda left, right: not operators.equal(left, right),
    "in": operators.is_in,
}
# CEL itself refuses `2 * 1.5` and `2 * "1.5"`.
_ADDED: dict[str, Operator] = {"-": operator.sub, "*": operator.mul, "/": operators.divide}
_NUMBER_OR_TEXT = list(product((_T.INT, _T.DOUBLE, _T.STRING), repeat=2))
_MIXED = [pair for pair in _NUMBER_OR_TEXT if pair not in [(_T.INT,) * 2, (_T.DOUBLE,) * 2]]
_OTHER_SUMS = [
    *((kind, kind, kind) for kind in (_T.UINT, _T.BYTES, _T.LIST, _T.DURATION)),
    (_T.TIMESTAMP, _T.DURATION, _T.TIMESTAMP),
    (_T.DURATION, _T.TIMESTAMP, _T.TIMESTAMP),
]

# CEL accepts new overloads of its operators, but does not let one be replaced. So we rename the
# calls in the parsed expression (a `cel.expr.ParsedExpr` in protobuf) to our own functions, such as
# `_<_` to `(<)`. A name of the same length keeps the message valid. A call on `@result` belongs to
# a macro, and is left alone.
_OPERATOR_CALL = re.compile(
    rb'(\x12[\x03\x04])(_(?:[<>=!]=|[<>+/])_|@in)(?!\x1a.\x10.{1,2}"\t\n\x07@result)', re.DOTALL
)
# The evaluator returns an exception as text. This random mark delimits our own messages in that
# text, and no argument can imitate it.
_MARK = uuid.uuid4().hex

LOWER = cel.FunctionDecl(
    "lower", [cel.Overload("lower", _T.STRING, [_T.STRING], is_member=True, impl=str.lower)]
)

_deadline: ContextVar[float] = ContextVar("condition_deadline")


class ConditionFailed(Exception):
    """A condition could not be evaluated.

    The message never holds a value, since an argument may be secret.
    """


def bind(variables: Mapping[str, Any]) -> Bound:
    """Prepare variables for any number of conditions, which then share one conversion of them."""
    return _environment().Activation(variables)


def holds(source: str, variables: Mapping[str, Any] | Bound) -> bool:
    bound = bind(variables) if isinstance(variables, Mapping) else variables
    answer = _answer(_compiled(source, keep_remainders=False), bound)
    if "/" in source and answer != _answer(_compiled(source, keep_remainders=True), bound):
        raise ConditionFailed(
            "the answer depends on the remainder of a division, so write double(a) / b to keep "
            "it, or int(a / b) to drop it"
        )
    return answer


def value_of(source: str, variables: Mapping[str, Any]) -> Any:
    """Evaluate an expression for its value. A division keeps its remainder."""
    return evaluate(_compiled(source, keep_remainders=True), bind(variables)).plain_value()


def evaluate(expression: cel.Expression, variables: Bound) -> cel.Value:
    _deadline.set(bounded_validation.new_deadline())
    try:
        result = expression.eval(variables)
    except RuntimeError as error:
        raise ConditionFailed(_explain(str(error))) from None
    if result.type() == cel.Type.ERROR:
        raise ConditionFailed(_explain(str(result.value())))
    return result


def _answer(expression: cel.Expression, variables: Bound) -> bool:
    result = evaluate(expression, variables)
    if result.type() != cel.Type.BOOL:
        raise ConditionFailed("it gave neither true nor false")
    return bool(result.value())


@functools.lru_cache(maxsize=2048)
def _compiled(source: str, *, keep_remainders: bool) -> cel.Expression:
    def rename(call: re.Match[bytes]) -> bytes:
        sign = call[2].decode().strip("_@")
        return call[0] if sign == "/" and not keep_remainders else call[1] + _name(sign).encode()

    parsed = _environment().compile(source, disable_check=True).serialize()
    return _environment().deserialize(_OPERATOR_CALL.sub(rename, parsed))


def _name(sign: str) -> str:
    return "(i)" if sign == "in" else f"({sign})"


@functools.cache
def _environment() -> cel.Env:
    numeric = [(*pair, _T.DYN) for pair in _NUMBER_OR_TEXT]
    compared = [(_T.DYN, _T.DYN, _T.BOOL)]
    mixed = [(*pair, _T.DOUBLE) for pair in _MIXED]
    functions = [
        LOWER,
        TIMESTAMP_IN_ZONE,
        *(_function(f"_{sign}_", _calculation(apply), mixed) for sign, apply in _ADDED.items()),
        *(_function(_name(sign), apply, compared) for sign, apply in _COMPARISONS.items()),
        _function(_name("+"), operators.add, numeric + _OTHER_SUMS),
        _function(_name("/"), _calculation(operators.divide), [*numeric, (_T.UINT,) * 3]),
    ]
    extension = cel.CelExtension("agentconsole", functions)
    return cel.NewEnv(variables={"now": _T.TIMESTAMP}, extensions=[extension])


def _calculation(apply: Operator) -> Operator:
    return functools.partial(operators.calculate, apply)


def _function(
    name: str, apply: Operator, signatures: Sequence[tuple[cel.Type, ...]]
) -> cel.FunctionDecl:
    """Declare a binary CEL function that calls `apply`.

    Each signature lists the types of the two operands, and then that of the result.
    """

    def marking_failures(left: Any, right: Any) -> Any:
        try:
            if time.thread_time() > _deadline.get():
                raise operators.Undecidable("it took too many steps")
            return apply(left, right)
        except operators.Undecidable as failure:
            raise ValueError(f"{_MARK}{failure}{_MARK}") from None

    overloads = [
        cel.Overload(f"{name}{number}", result, operands, impl=marking_failures)
        for number, (*operands, result) in enumerate(signatures)
    ]
    return cel.FunctionDecl(name, overloads)


TIMESTAMP_IN_ZONE = _function(
    "timestamp", times.read_in_zone, [(_T.STRING, _T.STRING, _T.TIMESTAMP)]
)


def _explain(message: str) -> str:
    if _MARK in message:
        return message.split(_MARK)[1]
    if missing := re.search(r'Key not found in map : "?([\w -]{1,60})', message):
        return f"there is no {missing[1]!r}"
    if mismatch := re.search(
        r"No matching overloads found : [_@(]*(.+?)[_)]?(\([\w, ]*\))", message
    ):
        return f"{mismatch[1]} cannot be applied to {mismatch[2]}"
    for cause, words in (
        ("budget", "it took too many steps"),
        ("by zero", "it divided by zero"),
        ("regular expression", "its regular expression is not valid"),
        ("timezone", "its time zone is not known"),
        ("to Timestamp", "a time is not valid, or needs a zone, as in timestamp(text, 'UTC')"),
    ):
        if cause in message:
            return words
    return "a value has the wrong type, or is out of range"
