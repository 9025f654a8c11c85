"""The form's tree of fields. Each holds the proposed value, the typed text and its value."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agentconsole.runtime import jsontext
from interventions.schema_form.shapes import ABSENT, Kind, Shape

_LONGEST_LINE = 48
_MAX_COLUMNS = 5
_MAX_RADIOS = 8


@dataclass
class Field:
    name: str  # made of positions, so that no key can collide with another
    key: str | int
    label: str  # the whole path, for a screen reader
    shape: Shape
    original: Any
    required: bool
    value: Any = ABSENT
    text: str = ""
    is_set: bool = True  # an optional object, list or text may be left out
    locked: bool = False
    children: list["Field"] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    known_ids: list[tuple[str, str]] = field(default_factory=list)  # each with its label
    meaning: str = ""  # of the id that it holds
    is_unknown_id: bool = False

    def walk(self) -> Iterator["Field"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def optional(self) -> bool:
        return self.shape.nullable or not self.required

    @property
    def is_group(self) -> bool:
        return self.shape.kind in (Kind.OBJECT, Kind.LIST)

    @property
    def can_be_unset(self) -> bool:
        """Return True if the field needs a "not set" button.

        Where text was proposed, an empty box means empty text.
        """
        return self.shape.kind == Kind.TEXT and self.optional and isinstance(self.original, str)

    @property
    def has_outer_spaces(self) -> bool:
        """Return True if an edited line begins or ends with spaces.

        Such spaces are kept, and are easy to paste without noticing.
        """
        is_line = self.shape.kind == Kind.TEXT and "\n" not in self.text
        return is_line and self.changed and self.text != self.text.strip()

    @property
    def changed(self) -> bool:
        return not jsontext.same(self.value, self.original)

    @property
    def has_original(self) -> bool:
        return self.original is not ABSENT

    @property
    def hint(self) -> str:
        return self.shape.hint + (", optional" if self.optional else "")

    @property
    def placeholder(self) -> str:
        return "Empty text" if self.can_be_unset and self.is_set else "Not set"

    @property
    def description(self) -> str:
        return str(self.shape.schema.keywords.get("description", ""))

    @property
    def row_key(self) -> str:
        return self.name.rpartition("-")[2]

    @property
    def is_numeric(self) -> bool:
        return self.shape.kind in (Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL)

    @property
    def widget(self) -> str:
        """Return the kind of control to draw.

        It depends only on the proposed value, so that the control does not change during typing.
        """
        if self.shape.kind == Kind.CHOICE:
            is_whole_answer = self.key == "" and len(self.shape.choices) <= _MAX_RADIOS
            return "radios" if is_whole_answer or self.shape.is_yes_or_no else "select"
        shown = self.original if isinstance(self.original, str) else ""
        is_long = len(shown) > _LONGEST_LINE or "\n" in shown or "\r" in shown or self.key == ""
        is_area = self.shape.kind == Kind.JSON or (self.shape.kind == Kind.TEXT and is_long)
        return "textarea" if is_area else "input"

    @property
    def lines(self) -> int:
        return min(max(self.text.count("\n") + 1, 2), 16)

    @property
    def options(self) -> list[tuple[str, str]]:
        listed = [(str(n), _option(each)) for n, each in enumerate(self.shape.choices)]
        if self.optional:
            return [*listed, ("", "Not set")]
        must_choose = self.widget == "select" and (not self.has_original or self.original is None)
        return [("", "Choose…"), *listed] if must_choose else listed

    @property
    def is_flat(self) -> bool:
        """Return True if this is an object whose members fit on one line."""
        return (
            self.shape.kind == Kind.OBJECT
            and 0 < len(self.children) <= _MAX_COLUMNS
            and not any(each.is_group or each.widget == "textarea" for each in self.children)
        )

    @property
    def columns(self) -> list["Field"]:
        """Return the first row's members if this list can be shown as a table."""
        keys = {tuple(each.key for each in row.children) for row in self.children}
        is_table = len(keys) == 1 and all(row.is_flat for row in self.children)
        return self.children[0].children if is_table else []


def _option(choice: Any) -> str:
    if isinstance(choice, bool):
        return "Yes" if choice else "No"
    return choice if isinstance(choice, str) and choice else jsontext.dumps(choice)
