from datetime import date
from decimal import Decimal

from agentconsole.sdk import jsontext
from agentconsole.sdk.plain import as_facts, jsonable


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
