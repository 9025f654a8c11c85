import pytest

from agentconsole.runtime import bounded_validation
from agentconsole.runtime.schema_walker import Schema
from agentconsole.sdk import schemas
from agentconsole.sdk.errors import InvalidArguments
from tests.harness.schemas import WAYS_TO_SAY_MONEY


@pytest.mark.parametrize("schema", WAYS_TO_SAY_MONEY.values(), ids=WAYS_TO_SAY_MONEY)
def test_the_walker_finds_the_part_that_the_validator_applies(schema):
    assert Schema.of(schema).member("amount").types == {"number", "string"}
    schemas.validate({"amount": "1000.00"}, schema)
    with pytest.raises(InvalidArguments):
        schemas.validate({"amount": True}, schema)


@pytest.mark.parametrize(
    "schema",
    [
        {"prefixItems": [{"type": "string"}], "items": {"type": "number"}},
        {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "items": [{"type": "string"}],
            "additionalItems": {"type": "number"},
        },
    ],
)
def test_the_first_items_of_a_list_can_have_schemas_of_their_own(schema):
    found = [Schema.of(schema).member(position).types for position in (0, 1, 99)]
    assert found == [{"string"}, {"number"}, {"number"}]


@pytest.mark.parametrize(
    "ref", ["#", "#/nowhere", "#/required/x", "#/title/x/y", "#nowhere", "elsewhere.json"]
)
def test_a_reference_that_leads_nowhere_or_in_a_circle_describes_nothing(ref):
    schema = Schema.of({"$ref": ref, "title": "x", "required": ["a"]})
    assert (schema.types, schema.at(["a", 0]).types) == (set(), set())


def test_an_alternative_has_the_shared_keywords_and_nothing_of_the_other_sides():
    sides = [{"properties": {"iban": {}}}, {"properties": {"card": {}}}]
    schema = Schema.of({"$ref": "#/$defs/to", "title": "To", "$defs": {"to": {"oneOf": sides}}})

    assert schema.names == ["iban", "card"]
    assert [(each.names, each.keywords["title"]) for each in schema.alternatives()] == [
        (["iban"], "To"),
        (["card"], "To"),
    ]


def test_a_pattern_that_takes_too_long_is_taken_to_apply(monkeypatch):
    monkeypatch.setattr(bounded_validation, "SECONDS", 0.05)
    schema = Schema.of({"patternProperties": {"^(a|aa)+$": {"type": "number"}}})
    assert schema.member("a" * 200 + "!").types == {"number"}
