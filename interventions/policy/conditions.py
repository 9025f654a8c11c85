"""Conditions in CEL. Only a boolean is an answer: anything else raises `ConditionFailed`."""

import functools
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from cel_expr_python import cel

from agentconsole.core.fields import storable
from interventions.policy.numbers import read_number

CASE_VARIABLES = ("args", "facts", "metadata", "customer")
APPROVER_VARIABLES = (*CASE_VARIABLES, "person")

# CEL has no unbounded loop and the evaluator stops at 10,000 iterations. What is left to bound
# is chained `map`s, each of which can multiply the size of its input.
_LONGEST = 2000
_MOST_MAPS = 2

_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//[^\n]*""")
_PATH = re.compile(r"""(has\s*\(\s*)?(?<![\w.])(\w+)((?:\s*\.\s*\w+\b(?!\s*\())+)""")
_LITERAL = r""""[^"\\]*"|'[^'\\]*'|-?[0-9]+(?:\.[0-9]+)?"""
_EQUALITY = re.compile(
    rf"(?:^|&&|\|\||\()\s*args((?:\.\w+)+)\s*(?:[=!]=|\bin\b)\s*"
    rf"({_LITERAL}|\[(?:\s*+(?>{_LITERAL})\s*+,?)*+\s*\])(?=\s*(?:$|&&|\|\||\)))"
)
_COMPLAINT = re.compile(r"ERROR: <input>:(-?\d+):(-?\d+): (.*)")
_MIXED_NUMBERS = re.compile(r"'_(?:[<>]=?|[=!]=)_' applied to '\((?:int|double), (?:int|double)\)'")


class ConditionFailed(Exception):
    """The message never holds a value, since an argument may be secret."""


def holds(source: str, variables: Mapping[str, Any]) -> bool:
    try:
        result = _compiled(source).eval(data=variables)
    except RuntimeError as error:
        raise ConditionFailed(_explain_failure(str(error))) from None
    if result.type() == cel.Type.ERROR:
        raise ConditionFailed(_explain_failure(str(result.value())))
    if result.type() != cel.Type.BOOL:
        raise ConditionFailed("it gave neither true nor false")
    return bool(result.value())


def check(source: str, names: tuple[str, ...]) -> None:
    """Raise `ValueError` unless this is a condition over those variables."""
    if len(source) > _LONGEST:
        raise ValueError(f"Longer than {_LONGEST} characters. Split it over several rules.")
    if storable(source) != source:
        raise ValueError("Holds a character that is not text.")
    if len(re.findall(r"\bmap\s*\(", _QUOTED.sub("", source))) > _MOST_MAPS:
        raise ValueError(f"Uses map() more than {_MOST_MAPS} times. Compute it in a tool's check.")
    try:
        kind = _environment(names).compile(source).return_type()
    except RuntimeError as error:
        complaints = _COMPLAINT.findall(str(error)) or [("0", "0", str(error))]
        # The type checker refuses `150 > 100.5`, which the evaluator gets right.
        if real := [each for each in complaints if not _MIXED_NUMBERS.search(each[2])]:
            raise ValueError(_explain_complaint(source, names, *real[0])) from None
        return
    if kind not in (cel.Type.BOOL, cel.Type.DYN):
        raise ValueError("Must be true or false, like args.amount <= 50.")


def paths(source: str, variable: str) -> dict[tuple[str, ...], bool]:
    """The fields of a variable that a condition names, and whether `has()` tests for each."""
    found: dict[tuple[str, ...], bool] = {}
    for tested, name, fields in _PATH.findall(_QUOTED.sub('""', _dotted(source))):
        if name == variable:
            path = tuple(re.findall(r"\w+", fields))
            found[path] = found.get(path, False) or bool(tested)
    return found


def equalities(source: str) -> list[tuple[tuple[str, ...], str | float]]:
    """Each argument that is compared with a literal by `==`, `!=` or `in`, and that literal."""
    return [
        (tuple(fields.split(".")[1:]), literal[1:-1] if literal[0] in "\"'" else float(literal))
        for fields, other in _EQUALITY.findall(_dotted(source))
        for literal in re.findall(_LITERAL, other)
    ]


def _dotted(source: str) -> str:
    return re.sub(r"""(?<=\w)\[\s*(["'])(\w+)\1\s*\]""", r".\2", source)


@functools.lru_cache(maxsize=2048)
def _compiled(source: str) -> cel.Expression:
    return _environment(APPROVER_VARIABLES).compile(source, disable_check=True)


@functools.cache
def _environment(names: tuple[str, ...]) -> cel.Env:
    record = cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
    return cel.NewEnv(variables=dict.fromkeys(names, record), extensions=[_EXTENSION])


def _functions() -> list[cel.FunctionDecl]:
    """Plain CEL refuses `2 * 1.5`, and `500 > "120"` where metadata holds a number as text."""
    whole, real, text = cel.Type.INT, cel.Type.DOUBLE, cel.Type.STRING
    mixed = [(whole, real), (real, whole)]
    written = [(text, whole), (text, real), (whole, text), (real, text)]
    sums = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
    orders = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
    lower = cel.Overload("lower", text, [text], is_member=True, impl=str.lower)
    return [
        *(_operator(sign, apply, mixed, real) for sign, apply in sums.items()),
        *(_operator(sign, apply, written, cel.Type.BOOL) for sign, apply in orders.items()),
        cel.FunctionDecl("lower", [lower]),
    ]


def _operator(
    sign: str, apply: Callable[..., Any], pairs: list[tuple[cel.Type, cel.Type]], gives: cel.Type
) -> cel.FunctionDecl:
    def on_numbers(*sides: Any) -> Any:
        return apply(*(read_number(each) if isinstance(each, str) else each for each in sides))

    overloads = [
        cel.Overload(f"{sign}{index}", gives, list(pair), impl=on_numbers)
        for index, pair in enumerate(pairs)
    ]
    return cel.FunctionDecl(f"_{sign}_", overloads)


_EXTENSION = cel.CelExtension("agentconsole", _functions())


def _explain_complaint(source: str, names: tuple[str, ...], line: str, at: str, said: str) -> str:
    if unknown := re.match(r"undeclared reference to '([^.']*)", said):
        return (
            f"{unknown[1]!r} is not known. A condition can use {', '.join(names)}; "
            "text goes in quotes."
        )
    if mismatch := re.search(r"overload for '[_@]*(.+?)_?' applied to '(.*)'", said):
        return f"{mismatch[1]} cannot be applied to {mismatch[2]}."
    if "recursion" in said:
        return "Nested too deeply."
    bare = _QUOTED.sub("", source)
    for pattern, hint in (
        (r"[“”‘’]", "Use straight quotes."),  # noqa: RUF001
        (r"(?i)\b(and|or|not)\b", "Write && for and, || for or, and ! for not."),
        (r"(?<![=!<>])=(?!=)", "Compare with ==, <= or >=."),
        (r"[$€£]|\d,\d{3}", "Write a number with no currency sign or separator."),
    ):
        if re.search(pattern, bare):
            return f"Cannot be read. {hint}"
    if "<EOF>" in said:
        return "Ends too early. A whole condition looks like args.amount <= 50."
    place = f"line {line}, character {at}" if "\n" in source else f"character {at}"
    return f"Cannot be read at {place}: {said.removeprefix('Syntax error: ')[:120]}."


def _explain_failure(said: str) -> str:
    if missing := re.search(r'Key not found in map : "?([\w -]{1,60})', said):
        return f"there is no {missing[1]!r}"
    if mismatch := re.search(r"No matching overloads found : [_@]*(.+?)_?(\([\w, ]*\))", said):
        return f"{mismatch[1]} cannot be applied to {mismatch[2]}"
    for cause, words in (
        ("budget", "it took too many steps"),
        ("by zero", "it divided by zero"),
        ("as a number", "text was used as a number"),
        ("regular expression", "its regular expression is not valid"),
    ):
        if cause in said:
            return words
    return "a value has the wrong type, or is out of range"
