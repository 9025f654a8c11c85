import json
from datetime import date
from decimal import Decimal
from html.parser import HTMLParser
from typing import Annotated, Literal
from urllib.parse import urlencode

import pytest
from django.http import QueryDict
from django.template.loader import render_to_string
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from agentconsole import tool
from agentconsole.sdk.errors import FieldError
from interventions.schema_form.form import SchemaForm
from tests.harness.schemas import WAYS_TO_SAY_MONEY


class Item(BaseModel):
    sku: str
    quantity: Annotated[int, Field(ge=1)]


class Address(BaseModel):
    city: str
    queue: int | None = None


@tool
def ship(
    order: int,
    amount: Annotated[Decimal, Field(gt=0)],
    weight: float,
    speed: Literal["slow", "fast"],
    insured: bool,
    day: date,
    items: list[Item],
    address: Address | None = None,
    note: str | None = None,
    extras: dict[str, int] | None = None,
) -> str:
    """Ship an order."""


PROPOSED = {
    "order": 2**70 + 1,
    "amount": "480.10",
    "weight": 1e-7,
    "speed": "slow",
    "insured": False,
    "day": "2030-01-31",
    "items": [{"sku": "A", "quantity": 1}, {"sku": "B\u202e", "quantity": 2}],
    "address": None,
    "note": "\nTwo lines\n ",
    "extras": {"a": 1},
}


class Filled(HTMLParser):
    """What a browser would send for a form as it was drawn, and its controls by label."""

    def __init__(self, form):
        super().__init__()
        self.sent, self.names, self.buttons, self._open = {}, {}, {}, None
        self.html = render_to_string("schema_form/form.html", {"form": form})
        self.feed(self.html.encode().decode())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name") or given.get("id")
        self.names[given.get("aria-label")] = name
        self.buttons[given.get("aria-label")] = given.get("data-edit")
        if tag in ("select", "textarea"):
            self._open = tag, name
        elif tag == "option" and ("selected" in given or self._open[1] not in self.sent):
            self.sent[self._open[1]] = given["value"]
        elif tag == "input" and (given.get("type") != "radio" or "checked" in given):
            self.sent[name] = given["value"].replace("\n", "")

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self.sent[self._open[1]] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


class Editor:
    def __init__(self, schema=ship.arguments.schema, original=PROPOSED, **kept):
        self._make = lambda sent: SchemaForm(schema, original, sent, **kept)
        self.form = self._make(None)

    def send(self, typed=None, press=None, **raw):
        page = Filled(self.form)
        sent = page.sent | {page.names[label]: text for label, text in (typed or {}).items()}
        sent |= {"edit": page.buttons[press] if press else ""} | raw
        self.form = self._make(QueryDict(urlencode(sent)))
        return self.form

    @property
    def errors(self):
        return {field.label: field.errors for field in self.form.errors}


def test_an_untouched_form_gives_back_exactly_what_was_proposed():
    form = Editor().send()
    assert (json.dumps(form.value), form.changes, form.errors) == (json.dumps(PROPOSED), 0, [])


def test_each_kind_of_field_is_read_into_its_own_type():
    typed = {
        "order": "1 180 591 620 717 411 303 427",
        "amount": "1.200,50",
        "weight": "0,1",
        "speed": "1",
        "insured": "0",
        "day": "2 Feb 2030",
        "items item 1 quantity": "3",
        "note": "",
        "extras": '{"b": 2}',
    }
    assert Editor().send(typed).value == PROPOSED | {
        "order": 2**70 + 3,
        "amount": "1200.50",
        "weight": 0.1,
        "speed": "fast",
        "insured": True,
        "day": "2030-02-02",
        "items": [{"sku": "A", "quantity": 3}, PROPOSED["items"][1]],
        "note": "",
        "extras": {"b": 2},
    }


def test_each_error_is_under_its_field_and_the_typing_is_kept():
    editor = Editor()
    editor.send(
        {
            "order": "1.5",
            "amount": "0",
            "weight": "0.12345678901234567891",
            "items item 2 quantity": "",
            "extras": '{"a": 1, "a": 2}',
        }
    )
    assert editor.errors == {
        "order": ["Must be a whole number"],
        "amount": ["Must be more than 0"],
        "weight": ["0.12345678901234567891 has too many digits to be kept without rounding"],
        "items item 2 quantity": ["Required"],
        "extras": ["A key appears twice in one object"],
    }
    assert 'value="1.5"' in Filled(editor.form).html


def test_the_tool_s_own_errors_go_to_the_deepest_field_that_they_name():
    editor = Editor()
    editor.form.add_errors(
        [FieldError(("items", 0, "sku", "str"), "Unknown"), FieldError((), "No")]
    )
    assert editor.errors["items item 1 sku"] == ["Unknown"]
    assert editor.form.overall_errors == ["No"]


def test_rows_are_removed_and_added_without_disturbing_the_others():
    editor = Editor()
    editor.send(press="Remove items item 1")
    editor.send(press="Add item to items")
    form = editor.send({"items item 2 sku": "C", "items item 2 quantity": "7"})
    assert form.value["items"] == [PROPOSED["items"][1], {"sku": "C", "quantity": 7}]
    assert editor.send(press="Undo the change to items").value == PROPOSED


def test_an_optional_object_is_set_and_cleared():
    editor = Editor()
    editor.send(press="Set address")
    assert editor.send({"address city": "Oslo"}).value["address"] == {"city": "Oslo"}
    assert editor.send(press="Clear address").value == PROPOSED


def test_a_locked_argument_ignores_what_is_sent_for_it_and_a_secret_is_never_drawn():
    editor = Editor(locked=["order"], secret=["amount"])
    assert editor.send(**{"f-0": "5", "f-1": "6"}).value == PROPOSED
    assert "480.10" not in Filled(editor.form).html
    assert editor.send(edit="json").value == PROPOSED
    assert "480.10" not in Filled(editor.form).html
    editor.send(json='{"order": 5}')
    assert editor.errors == {"Answer": ["order is locked"]}


def test_switching_to_json_keeps_the_edits_and_every_digit():
    editor = Editor()
    editor.send({"amount": "5"}, edit="json")
    assert editor.form.is_json
    assert editor.send().value == PROPOSED | {"amount": "5"}


def test_a_hidden_character_is_spelled_out_in_its_control():
    assert Filled(Editor().form).sent["f-6-1-0"] == '"B\\u202e"'


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#"},
        {"$ref": "http://127.0.0.1:9/elsewhere.json"},
        {"type": "object", "properties": {"a": {"$ref": "#"}}, "required": ["a"]},
        {"properties": {key: {"$ref": "#"} for key in "abcdefgh"}, "required": list("abcdefgh")},
        {"properties": {"a": True, "b": False, "c": {"type": ["string", "integer"]}}},
    ],
)
def test_a_schema_without_end_or_without_types_still_gives_a_form(schema):
    assert Filled(SchemaForm(schema, {"z": 1})).sent


ANY_TEXT = st.text(st.characters() | st.sampled_from("\x00\r\n \u202e\ud800<&\"'"), max_size=8)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    st.dictionaries(ANY_TEXT | st.sampled_from(list(PROPOSED)), ANY_JSON, max_size=4), st.booleans()
)
@example({"items": [None]}, True)
def test_any_arguments_at_all_survive_an_untouched_form(original, is_described):
    described = {"properties": ship.arguments.schema["properties"]} if is_described else {}
    schema = described | {"$defs": ship.arguments.schema["$defs"]}
    value = Editor(schema, original).send().value
    assert json.dumps({key: value[key] for key in original}) == json.dumps(original)


NAMES = st.sampled_from([*Filled(Editor().form).sent, "json", "f-6-n1-0", "f-7-0", "f-7-1", "f"])
EDITS = st.tuples(st.sampled_from(["add:", "remove:", "set:", "unset:", "undo:"]), NAMES)
NOISE = st.text('0123456789n .,-:/eE[]{}"\\x\x00', max_size=14) | st.text(max_size=8)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.dictionaries(NAMES, NOISE, max_size=3), EDITS.map("".join) | st.just("json"))
def test_whatever_is_sent_gives_errors_or_arguments_that_the_tool_accepts(sent, edit):
    edit = edit.removesuffix(".rows").removesuffix(".set")
    form = SchemaForm(ship.arguments.schema, PROPOSED, QueryDict(urlencode(sent | {"edit": edit})))
    assert form.errors or ship.arguments.settle(form.value)


@pytest.mark.parametrize("schema", WAYS_TO_SAY_MONEY.values(), ids=WAYS_TO_SAY_MONEY)
def test_a_field_is_found_through_any_kind_of_reference(schema):
    assert Editor(schema, {"amount": "5.00"}).send({"amount": "6.50"}).value == {"amount": "6.50"}


EITHER = {"type": ["number", "string"]}
DECIMAL = {"anyOf": [{"type": "number"}, {"type": "string"}]}
MOMENT = {"type": "string", "format": "date-time"}
TEXT = {"type": "string"}
NOON = "2030-03-24T12:00:00Z"


def one_field(part, proposed):
    return Editor({"properties": {"x": part}}, {"x": proposed})


@pytest.mark.parametrize(
    ("part", "proposed", "typed"),
    [
        *((part, old, "00421") for part in (EITHER, DECIMAL) for old in ("00420", "421", 421)),
        (EITHER, "420", "A-421"),
        (DECIMAL, "49170", "+49171"),
        (DECIMAL, "1.5", "2.50"),
        (MOMENT, NOON, "2030-03-25T12:00:00Z"),
        (MOMENT, NOON, "2030-03-25T12:00:00.000Z"),
        (MOMENT, NOON, "2030-03-25T12:00:00.123456789+00:00"),
        (TEXT, "a = 1\nb = 2", "    a = 1\n    b = 2\n"),
        *((TEXT, "Old", typed) for typed in ("", " ", "  New ", "\tNew")),
        ({"type": ["string", "null"]}, "Old", ""),
    ],
    ids=repr,
)
def test_what_is_typed_and_fits_the_schema_is_kept_as_it_is(part, proposed, typed):
    form = one_field(part, proposed).send({"x": typed})
    assert (form.value, form.errors) == ({"x": typed}, [])


@pytest.mark.parametrize(
    ("part", "proposed", "typed", "read"),
    [
        (MOMENT, NOON, "25 March 2030 12:00 UTC", "2030-03-25T12:00:00Z"),
        ({"type": "integer"}, 5, "6,000", 6000),
        ({"type": "number"}, 1.5, "2.0", 2.0),
    ],
)
def test_what_does_not_fit_as_typed_is_read_as_it_was_meant(part, proposed, typed, read):
    assert repr(one_field(part, proposed).send({"x": typed}).value) == repr({"x": read})


@pytest.mark.parametrize(
    ("part", "proposed", "typed"),
    [
        ({"type": "integer"}, 5, "6.000"),
        (DECIMAL, "5", "6,000"),
        (DECIMAL, "5", "1e100000"),
        (DECIMAL, "5", "9" * 400),
        ({"type": "object"}, {}, '{"n": 1e100000}'),
        ({"type": "object"}, {}, '{"n": 0e-999999999}'),
        (MOMENT, NOON, "2030-02-30T12:00:00Z"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_could_be_misread_or_is_out_of_range_is_refused(part, proposed, typed):
    assert one_field(part, proposed).send({"x": typed}).errors


@pytest.mark.parametrize("typed", ["1249", "1,249.0", " 1249.000 "])
def test_the_same_amount_typed_another_way_is_no_change(typed):
    form = one_field(DECIMAL, "1249.00").send({"x": typed})
    assert (form.value, form.changes) == ({"x": "1249.00"}, 0)


@pytest.mark.parametrize(
    ("part", "unset"), [(TEXT, {}), ({"type": ["string", "null"]}, {"x": None})]
)
def test_optional_text_is_unset_by_its_button_and_set_again_by_typing(part, unset):
    editor = one_field(part, "Old")
    editor.send({"x": ""})
    assert editor.send(press="Unset x").value == editor.send().value == unset
    assert editor.send({"x": "New"}).value == {"x": "New"}
    assert editor.send({"x": ""}).value == {"x": ""}


def test_a_space_at_the_end_of_typed_text_is_pointed_out():
    assert "ends with a space" in Filled(one_field(TEXT, "A-1").send({"x": "A-2 "})).html


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        *(("a\r\nb", "text"), ("a\rb", "text"), ("I \u2764\ufe0f it", "text")),
        ("\U0001f469\U0001f3fd\u200d\U0001f4bb \U0001f3f3\ufe0f\u200d\U0001f308", "text"),
        *(("1\ufe0f\u20e3", "text"), ("\u0645\u06cc\u200c\u0631\u0648\u0645", "text")),
        *(("pay\u200dpal", "JSON"), ("a\ufe0f", "JSON"), ("\u2764\ufe0f\ufe0f", "JSON")),
    ],
    ids=ascii,
)
def test_text_is_edited_as_json_only_if_it_hides_something(text, kind):
    editor = one_field(TEXT, text)
    assert editor.form.fields[0].shape.kind == kind
    assert editor.send().value == {"x": text}


@pytest.mark.parametrize(
    ("proposed", "kept"),
    [("a\r\nb\r\nc", "a\r\nnew\r\nb\r\nc"), ("a\nb\r\nc\n", "a\nnew\nb\r\nc")],
)
def test_edited_text_keeps_its_kind_of_line_break(proposed, kept):
    assert one_field(TEXT, proposed).send({"x": "a\r\nnew\r\nb\r\nc"}).value == {"x": kept}
