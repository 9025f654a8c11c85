from collections import deque
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Annotated

import pytest
from pydantic import BaseModel, ConfigDict, PlainSerializer, RootModel, computed_field
from pydantic.alias_generators import to_camel

from agentconsole.runtime import jsontext
from agentconsole.runtime.plain_json import as_facts, jsonable


def test_a_lone_surrogate_does_not_cost_a_result_its_shape():
    result = {"name": "\ud800", date(2030, 3, 24): (Decimal("1.50"), b"a")}
    assert jsonable(result) == {"name": "\ud800", "2030-03-24": ["1.50", "YQ=="]}


def test_a_value_that_contains_itself_becomes_text():
    endless = []
    endless.append(endless)
    assert jsonable(endless) == "[[...]]"


def test_a_decimal_fact_is_a_number_that_keeps_its_digits():
    facts = as_facts({"paid": [Decimal("480.00"), Decimal("1E+2"), Decimal("NaN")], "by": "\0"})
    assert jsontext.dumps_exactly(facts) == '{"paid":[480.00,100,"NaN"],"by":"\\u0000"}'


def test_digits_that_json_cannot_hold_are_written_as_their_value():
    assert jsontext.dumps_exactly([jsontext.WrittenFloat("+.50")]) == "[0.5]"


@dataclass(frozen=True)
class Line:
    price: Decimal
    sku: str = "0.50"


class Rate(Enum):
    LOW = Decimal("0.07")


class Order(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, extra="allow")

    line_items: list[Line]
    paid_by_day: dict[date, Decimal]
    card: Annotated[Decimal, PlainSerializer(lambda _: "hidden", when_used="json")]

    @computed_field
    def total(self) -> Decimal:
        return sum(line.price for line in self.line_items)


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (Line(Decimal("1.50")), '{"price":1.50,"sku":"0.50"}'),
        ({Line(Decimal(2))}, '[{"price":2,"sku":"0.50"}]'),
        (deque([Decimal("1.0"), "1.0"]), '[1.0,"1.0"]'),
        (RootModel[list[Decimal]]([Decimal("3.10")]), "[3.10]"),
        (Rate.LOW, "0.07"),
        (Line(Fraction(1, 4)), '{"price":0.25,"sku":"0.50"}'),
        (
            Order(
                line_items=[Line(Decimal("9.00"))],
                paid_by_day={date(2030, 3, 24): Decimal("4.50")},
                card=Decimal(4111),
                tip=Decimal("0.10"),
            ),
            '{"lineItems":[{"price":9.00,"sku":"0.50"}],"paidByDay":{"2030-03-24":4.50},'
            '"card":"hidden","tip":0.10,"total":9.00}',
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_number_inside_any_object_is_a_number_and_text_stays_text(value, written):
    assert jsontext.dumps_exactly(as_facts([value])) == f"[{written}]"


@pytest.mark.parametrize("convert", [as_facts, jsonable])
def test_a_number_too_large_to_write_out_becomes_short_text(convert):
    huge = [Decimal("1e999999999"), Decimal("1e-999999999"), 10**5000, Line(-(10**5000), "")]
    assert convert(huge) == [
        "1E+999999999",
        "1E-999999999",
        "1.00000000000000000E+5000",
        {"price": "-1.00000000000000000E+5000", "sku": ""},
    ]
