"""Checks a condition in CEL when it is saved, and finds the fields that it names."""

import functools
import re

from cel_expr_python import cel

from agentconsole.core.fields import storable
from interventions.policy.evaluation import LOWER, TIMESTAMP_IN_ZONE

CALL_VARIABLES = ("args", "facts", "metadata", "customer", "tool", "agent")
CASE_VARIABLES = (*CALL_VARIABLES, "now", "records")
APPROVER_VARIABLES = (*CALL_VARIABLES, "now", "person")
ALL_VARIABLES = (*CASE_VARIABLES, "person")

RECORDS_ONLY_TIGHTEN = (
    "A record can be stale or missing, so records cannot help to let a call run. "
    "Use facts from the tool's check, or read records in a rule that warns, asks or denies."
)

_TYPES = {"tool": cel.Type.STRING, "agent": cel.Type.STRING, "now": cel.Type.TIMESTAMP}

# CEL has no unbounded loop, and the evaluator stops at 10,000 iterations. Chained `map`s still need
# a limit, since each can multiply the size of its input.
_MAX_LENGTH = 2000
_MAX_MAPS = 2

_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//[^\n]*""")
_PATH = re.compile(r"""(has\s*\(\s*)?(?<![\w.])(\w+)((?:\s*\.\s*\w+\b(?!\s*\())+)""")
_LITERAL = r""""[^"\\]*"|'[^'\\]*'|-?[0-9]+(?:\.[0-9]+)?"""
_EQUALITY = re.compile(
    rf"(?:^|&&|\|\||\()\s*(\w+)((?:\.\w+)*)\s*(?:[=!]=|\bin\b)\s*"
    rf"({_LITERAL}|\[(?:\s*+(?>{_LITERAL})\s*+,?)*+\s*\])(?=\s*(?:$|&&|\|\||\)))"
)
_COMPILE_ERROR = re.compile(r"ERROR: <input>:(-?\d+):(-?\d+): (.*)")
_MIXED_NUMBERS = re.compile(r"'_(?:[<>]=?|[=!]=)_' applied to '\((?:int|double), (?:int|double)\)'")


def check(source: str, names: tuple[str, ...]) -> None:
    """Raise `ValueError` unless `source` is a valid condition over the variables in `names`."""
    if _checked_type(source, names) not in (cel.Type.BOOL, cel.Type.DYN):
        raise ValueError("Must be true or false, like args.amount <= 50.")


def check_amount(source: str) -> None:
    """Raise `ValueError` unless `source` can give a number, or a list of numbers."""
    kinds = (cel.Type.INT, cel.Type.DOUBLE, cel.Type.DYN)
    if _checked_type(source, CALL_VARIABLES) not in (*kinds, *map(cel.Type.List, kinds)):
        raise ValueError("Must give a number, like args.amount.")


def normalized(source: str) -> str:
    """Return an expression without its spaces, and with `args["a"]` written as `args.a`."""
    return re.sub(rf"({_QUOTED.pattern})|\s+", lambda found: found[1] or "", _dotted(source))


def _checked_type(source: str, names: tuple[str, ...]) -> cel.Type:
    if len(source) > _MAX_LENGTH:
        raise ValueError(f"Longer than {_MAX_LENGTH} characters. Split it over several rules.")
    if storable(source) != source:
        raise ValueError("Holds a character that is not text.")
    if len(re.findall(r"\bmap\s*\(", _QUOTED.sub("", source))) > _MAX_MAPS:
        raise ValueError(f"Uses map() more than {_MAX_MAPS} times. Compute it in a tool's check.")
    try:
        return _environment(names).compile(source).return_type()
    except RuntimeError as error:
        errors = _COMPILE_ERROR.findall(str(error)) or [("0", "0", str(error))]
        # The type checker refuses `150 > 100.5`, which the evaluator gets right.
        if real := [each for each in errors if not _MIXED_NUMBERS.search(each[2])]:
            raise ValueError(_explain_compile_error(source, names, *real[0])) from None
        return cel.Type.DYN


def uses(source: str, variable: str) -> bool:
    """Return True if an expression reads `variable`, and not a field or loop variable so named."""
    # The type checker knows which it is, and complains if the variable is not declared.
    try:
        _environment(tuple(name for name in ALL_VARIABLES if name != variable)).compile(source)
    except RuntimeError as error:
        errors = _COMPILE_ERROR.findall(str(error))
        return any(not _MIXED_NUMBERS.search(message) for *_, message in errors)
    return False


def paths(source: str, variable: str) -> dict[tuple[str, ...], bool]:
    """Map each field of `variable` that a condition names to whether `has()` tests for it."""
    found: dict[tuple[str, ...], bool] = {}
    for tested, name, fields in _PATH.findall(_QUOTED.sub('""', _dotted(source))):
        if name == variable:
            path = tuple(re.findall(r"\w+", fields))
            found[path] = found.get(path, False) or bool(tested)
    return found


def equalities(source: str, variable: str) -> list[tuple[tuple[str, ...], str | float]]:
    """Return each field of `variable` that is compared with a literal, with that literal.

    The comparisons that count are `==`, `!=` and `in`.
    """
    return [
        (tuple(fields.split(".")[1:]), literal[1:-1] if literal[0] in "\"'" else float(literal))
        for name, fields, other in _EQUALITY.findall(_dotted(source))
        if name == variable
        for literal in re.findall(_LITERAL, other)
    ]


def _dotted(source: str) -> str:
    return re.sub(r"""(?<=\w)\[\s*(["'])(\w+)\1\s*\]""", r".\2", source)


@functools.cache
def _environment(names: tuple[str, ...]) -> cel.Env:
    record = cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
    variables = {name: _TYPES.get(name, record) for name in names}
    return cel.NewEnv(variables=variables, extensions=[_EXTENSION])


def _declarations() -> list[cel.FunctionDecl]:
    """Declare to the type checker the operand types that `evaluation` adds to CEL's own."""
    whole, real, text = cel.Type.INT, cel.Type.DOUBLE, cel.Type.STRING
    mixed = [(whole, real), (real, whole)]
    written = [(text, whole), (text, real), (whole, text), (real, text)]
    return [
        *(_operator(sign, mixed, real) for sign in ("+", "-", "*", "/")),
        *(_operator(sign, written, cel.Type.BOOL) for sign in ("<", "<=", ">", ">=")),
        LOWER,
        TIMESTAMP_IN_ZONE,
    ]


def _operator(
    sign: str, pairs: list[tuple[cel.Type, cel.Type]], gives: cel.Type
) -> cel.FunctionDecl:
    overloads = [cel.Overload(f"{sign}{n}", gives, list(pair)) for n, pair in enumerate(pairs)]
    return cel.FunctionDecl(f"_{sign}_", overloads)


_EXTENSION = cel.CelExtension("agentconsole", _declarations())


def _explain_compile_error(
    source: str, names: tuple[str, ...], line: str, at: str, message: str
) -> str:
    if unknown := re.match(r"undeclared reference to '([^.']*)", message):
        if unknown[1] == "records":
            return RECORDS_ONLY_TIGHTEN
        return f"{unknown[1]!r} is not known. This can use {', '.join(names)}; text goes in quotes."
    if mismatch := re.search(r"overload for '[_@]*(.+?)_?' applied to '(.*)'", message):
        operands = mismatch[2].replace("google.protobuf.", "").lower()
        return f"{mismatch[1]} cannot be applied to {operands}."
    if "recursion" in message:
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
    if "<EOF>" in message:
        return "Ends too early. A whole condition looks like args.amount <= 50."
    place = f"line {line}, character {at}" if "\n" in source else f"character {at}"
    return f"Cannot be read at {place}: {message.removeprefix('Syntax error: ')[:120]}."
