"""Refuses an outside schema that could not be checked, or made into a form, in bounded time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentconsole.core.problems import Invalid, TooLarge
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Subschema
from agentconsole.sdk import schemas
from agentconsole.sdk.errors import FieldError, InvalidArguments

MAX_SCHEMA_CHARS = 100_000
MAX_PARTS = 5_000  # with every $ref written out
MAX_LEVELS = 48

_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_DATA = ("const", "default", "enum", "examples")

Path = tuple[str | int, ...]


def screen(args: JsonObject, schema: JsonObject) -> None:
    refuse_larger("schema", schema, MAX_SCHEMA_CHARS)
    with _under("schema"):
        walk = _Walk(schema)
        walk.visit(schema, (), ())
        schemas.check_schema(schema)
        for target in walk.targets.values():
            schemas.check_schema(target, dialect_of=schema)
    with _under("args"):
        schemas.validate(args, schema)


def refuse_out_of_range(field: str, value: Any) -> None:
    with _under(field):
        schemas.refuse_out_of_range(value, {})


def refuse_larger(field: str, value: Any, most: int) -> None:
    if (size := len(jsontext.dumps(value))) > most:
        detail = f"takes {size:,} characters of JSON, and the limit is {most:,}"
        raise TooLarge(f"{field}: {detail}", errors=[{"field": field, "message": detail}])


@contextmanager
def _under(field: str) -> Iterator[None]:
    try:
        yield
    except InvalidArguments as error:
        raise Invalid([FieldError((field, *e.path), e.message) for e in error.errors]) from None


class _Walk:
    """Visits a schema as if every `$ref` were written out."""

    def __init__(self, root: JsonObject) -> None:
        self.targets: dict[int, Any] = {}
        # The schema's id is dropped, since it is not checked yet and no accepted reference needs
        # it.
        self._root = Subschema.root({k: v for k, v in root.items() if k not in ("$id", "id")})
        self._parts = 0

    def visit(self, part: Any, path: Path, above: tuple[int, ...]) -> None:
        if not isinstance(part, dict | list):
            return
        self._parts += 1
        if id(part) in above:
            raise _refusal(path, "The schema is recursive: this $ref leads back to itself")
        if self._parts > MAX_PARTS:
            raise _refusal((), f"With its $refs written out, it has over {MAX_PARTS:,} parts")
        if len(above) > MAX_LEVELS:
            raise _refusal((), f"It is nested more than {MAX_LEVELS} levels deep")
        for steps, inner in self._inside(part, path):
            self.visit(inner, (*path, *steps), (*above, id(part)))

    def _inside(self, part: JsonObject | list[Any], path: Path) -> Iterator[tuple[Path, Any]]:
        for key, value in part.items() if isinstance(part, dict) else enumerate(part):
            if key == "$ref":
                yield (key,), self._target(value, (*path, key))
            elif key in ("$dynamicRef", "$recursiveRef"):
                raise _refusal((*path, key), "The schema may not be recursive. Use a plain $ref")
            elif key in ("$id", "id") and isinstance(value, str) and path:
                raise _refusal((*path, key), "Only the top of the schema may have an id")
            elif key in _NAMED_SCHEMAS and isinstance(value, dict):
                yield from (((key, name), each) for name, each in value.items())
            elif key not in _DATA:
                yield (key,), value

    def _target(self, ref: Any, path: Path) -> Any:
        if not isinstance(ref, str) or not (ref == "#" or ref.startswith("#/")):
            message = "A remote $ref is never fetched. Point inside the schema, as in #/$defs/Name"
            raise _refusal(path, message)
        if (found := self._root.lookup(ref)) is None:
            raise _refusal(path, f"The $ref {ref[:100]!r} points at nothing")
        self.targets[id(found.contents)] = found.contents
        return found.contents


def _refusal(path: Path, message: str) -> InvalidArguments:
    return InvalidArguments([FieldError(path, message)])
