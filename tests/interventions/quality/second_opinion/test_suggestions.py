import pytest
from django.http import QueryDict
from pydantic import BaseModel

from agentconsole import tool
from interventions.models import Interrupt
from interventions.schema_form.requests import form_for
from interventions.schema_form.suggestions import with_change


class Item(BaseModel):
    sku: str
    count: int = 1


@tool
def order(
    pin: str, amount: float, items: list[Item], is_gift: bool, extras: dict, note: str | None = None
) -> str:
    return "Ordered"


ARGS = {
    "pin": "1234",
    "amount": 300.0,
    "items": [{"sku": "boots", "count": 1}, {"sku": "kettle", "count": 2}],
    "is_gift": True,
    "extras": {"wrap": "red"},
    "note": "Soon",
}
REQUEST = Interrupt(kind="approval", schema=order.arguments.schema, args=ARGS, secret=["pin"])


@pytest.mark.parametrize(
    "change",
    [
        {"amount": 253.54},
        {"items": [{"sku": "kettle", "count": 2}]},
        {"items": [*ARGS["items"], {"sku": "hat", "count": 3}]},
        {"items": []},
        {"is_gift": False, "note": None},
        {"note": ""},
        {"note": "Two\nlines"},
        {"extras": {"card": "blue"}},
    ],
    ids=str,
)
def test_the_form_holds_the_change_and_marks_it(change):
    form = with_change(REQUEST, form_for(REQUEST), change)

    assert (form.value, form.errors) == (REQUEST.shown_args | change, [])
    if "extras" not in change:
        assert [each.key for each in form.fields if each.changed] == list(change)


def test_what_was_typed_in_other_fields_stays():
    typed = form_for(REQUEST, QueryDict("f-5=Later&f-1=7"))

    form = with_change(REQUEST, typed, {"amount": 5.5})

    assert (form.value["amount"], form.value["note"]) == (5.5, "Later")
