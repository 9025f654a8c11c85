"""Builds the tree of fields from a schema, a proposal and what the browser sent."""

import re
from typing import Any

from django.http import QueryDict

from agentconsole.core.problems import TooLarge
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Schema
from interventions.schema_form import scalars
from interventions.schema_form.fields import Field
from interventions.schema_form.numbers import Unreadable
from interventions.schema_form.shapes import ABSENT, Kind, shape_of
from interventions.schema_form.text import as_in_a_box

ROOT = "f"

_MAX_FIELDS = 2000
_MAX_DEPTH = 8
_ROW_KEY = re.compile(r"n?(0|[1-9][0-9]{0,5})")


class Reader:
    """Reads a submitted form into a tree of fields.

    `edit` is the button that was pressed: `add`, `remove`, `set`, `unset` or `undo`, followed by a
    field's name. A control that was not sent, or whose text is unchanged, keeps the exact value
    that was proposed. Only what a person changed is parsed.
    """

    def __init__(self, schema: JsonObject, sent: QueryDict, edit: str = "") -> None:
        self._schema = Schema.of(schema)
        self._sent = sent
        self._edit = edit
        self._count = 0

    def read(self, original: Any, *, as_json: bool = False) -> Field:
        shape = shape_of(self._schema, original)
        if as_json:
            shape = shape.as_json()
        root = Field("json" if as_json else ROOT, "", "Answer", shape, original, required=True)
        return self._fill(root, self._sent)

    def _child(
        self, parent: Field, slot: str, key: str | int, original: Any, required: bool
    ) -> Field:
        self._count += 1
        if self._count > _MAX_FIELDS:
            raise TooLarge(f"A form holds at most {_MAX_FIELDS} fields. Edit this as JSON.")
        shape = shape_of(parent.shape.schema.member(key), original)
        if parent.name.count("-") >= _MAX_DEPTH:
            shape = shape.as_json()
        word = f"item {key + 1}" if isinstance(key, int) else key
        label = word if parent.name == ROOT else f"{parent.label} {word}"
        return Field(f"{parent.name}-{slot}", key, label, shape, original, required)

    def _fill(self, field: Field, sent: QueryDict) -> Field:
        if self._edit == f"undo:{field.name}":
            sent = QueryDict()
        if not field.is_group:
            self._fill_scalar(field, sent)
        elif not self._is_set(field, sent):
            field.is_set = False
            field.value = None if field.original is None else _unset_value(field)
        elif field.shape.kind == Kind.OBJECT:
            self._fill_object(field, sent)
        else:
            self._fill_list(field, sent)
        return field

    def _is_set(self, field: Field, sent: QueryDict) -> bool:
        if not field.optional or self._edit == f"set:{field.name}":
            return True
        was_set = (
            sent.get(f"{field.name}.set", "yes" if _has_proposed_value(field) else "no") == "yes"
        )
        return was_set and self._edit != f"unset:{field.name}"

    def _fill_scalar(self, field: Field, sent: QueryDict) -> None:
        shown = as_in_a_box(scalars.write(field.shape, field.original))
        field.text = as_in_a_box(str(sent.get(field.name, shown)))
        if field.can_be_unset:
            field.text = "" if self._edit == f"unset:{field.name}" else field.text
            field.is_set = bool(field.text) or self._is_set(field, sent)
        # Emptying the box of proposed text gives empty text. Only the "not set" button leaves it
        # out.
        is_text = field.shape.kind == Kind.TEXT and (field.text or _has_proposed_value(field))
        if not field.is_set:
            field.value = _unset_value(field)
        elif field.text == shown and field.has_original:
            field.value = field.original
        elif field.text.strip() or (is_text and (field.optional or field.has_original)):
            try:
                field.value = scalars.read(field.shape, field.text, field.original)
            except Unreadable as error:
                field.errors.append(str(error))
        elif field.optional:
            field.value = _unset_value(field)
        else:
            field.errors.append("Required")

    def _fill_object(self, field: Field, sent: QueryDict) -> None:
        schema = field.shape.schema
        proposed = field.original if _has_proposed_value(field) else {}
        for position, key in enumerate(dict.fromkeys([*schema.names, *proposed])):
            # Emptying a member that has a default would run a value that nobody saw.
            has_default = key in proposed and "default" in schema.member(key).keywords
            required = has_default or key in schema.required
            child = self._child(field, str(position), key, proposed.get(key, ABSENT), required)
            field.children.append(self._fill(child, sent))
        values = proposed | {child.key: child.value for child in field.children}
        field.value = {key: each for key, each in values.items() if each is not ABSENT}

    def _fill_list(self, field: Field, sent: QueryDict) -> None:
        proposed = field.original if _has_proposed_value(field) else []
        known = {str(position): each for position, each in enumerate(proposed)}
        listed = str(sent.get(f"{field.name}.rows", " ".join(known))).split()
        slots = [each for each in dict.fromkeys(listed) if _ROW_KEY.fullmatch(each)]
        if self._edit == f"add:{field.name}":
            slots.append(f"n{max((int(each.lstrip('n')) for each in slots), default=0) + 1}")
        slots = [each for each in slots if self._edit != f"remove:{field.name}-{each}"]
        for position, slot in enumerate(slots):
            child = self._child(field, slot, position, known.get(slot, ABSENT), True)
            field.children.append(self._fill(child, sent))
        field.value = [None if child.value is ABSENT else child.value for child in field.children]


def _has_proposed_value(field: Field) -> bool:
    return field.has_original and field.original is not None


def _unset_value(field: Field) -> Any:
    """Return the value of a field that is not set.

    That is null where null is allowed, but an optional member that was not proposed stays absent.
    """
    return None if field.shape.nullable and (field.has_original or field.required) else ABSENT
