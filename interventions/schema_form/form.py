"""A whole form: the arguments of a call, or the answer to a question."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from django.http import QueryDict

from agentconsole.core.problems import TooLarge
from agentconsole.runtime.jsontext import JsonObject, same
from agentconsole.runtime.masking import MASK
from agentconsole.sdk import schemas
from agentconsole.sdk.errors import FieldError, InvalidArguments
from interventions.schema_form import scalars
from interventions.schema_form.fields import Field
from interventions.schema_form.reading import ROOT, Reader
from interventions.schema_form.shapes import ABSENT, Kind


class SchemaForm:
    """The form for a value that a JSON Schema describes.

    Locked and secret members keep their proposed values, and secret ones are never shown.
    """

    def __init__(
        self,
        schema: JsonObject,
        original: Any = ABSENT,
        sent: QueryDict | None = None,
        *,
        locked: Collection[str] = (),
        secret: Collection[str] = (),
    ) -> None:
        self._schema, self._original = schema, original
        self._kept, self._secret = {*locked, *secret}, secret
        self.edit = str(sent.get("edit", "")) if sent else ""
        typed = sent if sent and self.edit != "reset" else QueryDict()
        as_json = "json" in typed or not _fits_in_fields(schema, original)
        self.root = self._read_json(typed) if as_json else self._read_fields(typed)
        if self.edit == "json" and not self.errors:
            self._switch_to_json()
        if sent is None:
            self.hide_untouched_errors()
        elif not self.errors:
            self._validate()

    @property
    def value(self) -> Any:
        typed = self.root.value
        if self.is_json and self._kept and isinstance(typed, dict):
            return typed | {key: self._original[key] for key in self._kept & self._original.keys()}
        return None if typed is ABSENT else typed

    @property
    def is_json(self) -> bool:
        return self.root.name != ROOT

    @property
    def fields(self) -> list[Field]:
        has_members = self.root.shape.kind == Kind.OBJECT and not self.root.optional
        return self.root.children if has_members else [self.root]

    @property
    def errors(self) -> list[Field]:
        return [each for each in self.root.walk() if each.errors]

    @property
    def overall_errors(self) -> list[str]:
        return [] if self.fields == [self.root] else self.root.errors

    @property
    def changes(self) -> int:
        return sum(each.changed for each in self.fields)

    def add_errors(self, errors: Iterable[FieldError]) -> None:
        """Attach each error to the deepest field on its path."""
        for error in errors:
            field, rest = self.root, error.path
            while rest and (child := next((c for c in field.children if c.key == rest[0]), None)):
                field, rest = child, rest[1:]
            is_inside = field.shape.kind == Kind.JSON or field.is_group
            message = str(FieldError(rest, error.message)) if is_inside else error.message
            if message not in field.errors:
                field.errors.append(message)

    def hide_untouched_errors(self) -> None:
        """Clear the errors of empty fields that the person has not filled in yet."""
        for field in self.errors:
            if not (field.is_group or field.text or field.has_original):
                field.errors.clear()

    def _read_fields(self, sent: QueryDict) -> Field:
        root = Reader(self._schema, sent, self.edit).read(self._original)
        if self._kept and root.shape.kind != Kind.OBJECT:
            return self._read_json(sent)
        for field in root.children:
            if field.key in self._kept:
                self._lock(root, field)
        return root

    def _lock(self, root: Field, field: Field) -> None:
        if field.has_original:
            root.value[field.key] = field.original
        else:
            root.value.pop(field.key, None)
        field.locked, field.children, field.errors = True, [], []
        is_masked = field.key in self._secret and field.has_original
        field.original = field.value = MASK if is_masked else field.original
        field.text = ""

    def _read_json(self, sent: QueryDict) -> Field:
        root = Reader(self._schema, sent, self.edit).read(self._open(self._original), as_json=True)
        if isinstance(root.value, dict):
            root.errors += [f"{key} is locked" for key in self._kept & root.value.keys()]
        return root

    def _switch_to_json(self) -> None:
        sent = QueryDict(mutable=True)
        sent["json"] = scalars.write(self.root.shape.as_json(), self._open(self.value))
        self.root = self._read_json(sent)

    def _open(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: each for key, each in value.items() if key not in self._kept}

    def _validate(self) -> None:
        """Check the value against the schema, to show errors early.

        The decision validates it again, with the tool's own types.
        """
        try:
            with suppress(ArithmeticError):  # `multipleOf`, on a number too large for a float
                schemas.validate(self.value, self._schema)
        except InvalidArguments as invalid:
            self.add_errors(each for each in invalid.errors if not self._is_untouched(each.path))

    def _is_untouched(self, path: tuple[str | int, ...]) -> bool:
        """Return True if the argument at this path is as it was proposed.

        Its errors are ignored: the proposed value has passed already, and a masked secret would
        not.
        """
        if not (path and isinstance(self.value, dict) and isinstance(self._original, dict)):
            return False
        key = path[0]
        return key in self._original and same(self._original[key], self.value.get(key, ABSENT))


def _fits_in_fields(schema: JsonObject, original: Any) -> bool:
    try:
        Reader(schema, QueryDict()).read(original)
    except TooLarge:
        return False
    return True
