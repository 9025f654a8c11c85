import json
import socket
from decimal import Decimal
from itertools import product

import pytest
from pydantic import TypeAdapter

from agentconsole.core.problems import Invalid
from agentconsole.runtime import bounded_validation
from sessions.models import Session
from tests.harness.schemas import MONEY, WITH_POINTERS

BACKTRACKING = "^(a|aa)+$"
HOPELESS = "a" * 200 + "!"
DOUBLING = {
    "$defs": {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(14)}
    | {"d14": {}}
}


def of(wanted, **rest):
    return {"properties": {"x": wanted}, **rest}


def shorten_budget(monkeypatch):
    """Only where it is meant to run out: one garbage collection can take as long."""
    monkeypatch.setattr(bounded_validation, "SECONDS", 0.1)


@pytest.mark.parametrize(
    ("schema", "args", "status", "cause"),
    [
        (of({"type": "money"}), {}, 422, "schema.properties.x.type: Not a JSON Schema"),
        ({"$schema": ["x"]}, {}, 422, "Not a JSON Schema"),
        (of({"pattern": "("}), {}, 422, "is not a 'regex'"),
        ({"description": "x" * 100_000}, {}, 413, "schema: takes 100,018 characters"),
        ({}, {"x": "x" * 1_000_000}, 413, "args: takes"),
        ({"$ref": "#"}, {}, 422, "recursive"),
        (of({"items": {"$ref": "#/properties/x"}}), {}, 422, "recursive"),
        (of({"$dynamicRef": "#x"}), {}, 422, "recursive"),
        (of({"$ref": "#/nowhere"}), {}, 422, "points at nothing"),
        (of({"$ref": "#/title"}, title="x"), {"x": 1}, 422, "Not a JSON Schema"),
        (of({"$id": "other", "type": "string"}), {}, 422, "may have an id"),
        (DOUBLING, {}, 422, "over 5,000 parts"),
        (of({"pattern": BACKTRACKING}), {"x": HOPELESS}, 422, "takes too long"),
        ({"patternProperties": {BACKTRACKING: {}}}, {HOPELESS: 1}, 422, "takes too long"),
        (
            of({"$schema": "http://json-schema.org/draft-07/schema#", "pattern": BACKTRACKING}),
            {"x": HOPELESS},
            422,
            "takes too long",
        ),
        (of({"pattern": "((a{999}){999}){999}"}), {}, 422, "repeats too often"),
        (of({"items": {"enum": list(range(9000))}}), {"x": [8999] * 99_000}, 422, "takes too long"),
        (of({"type": "integer"}), {"x": "1"}, 422, "args.x: The value is not of type 'integer'"),
        ({"required": ["x"]}, {}, 422, "args.x: Required"),
        (of({"uniqueItems": True}), {"x": [{"a": 1}, {"a": 1}]}, 422, "same item twice"),
        ({"additionalProperties": False}, {"y": 1}, 422, "'y' was unexpected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause_and_stores_nothing(
    program, monkeypatch, schema, args, status, cause
):
    if cause == "takes too long":
        shorten_budget(monkeypatch)

    refusal = program.send(schema=schema, args=args, locked=[])

    assert refusal.status_code == status
    assert cause in refusal.json()["detail"]
    assert not Session.objects.exists()


def test_a_remote_ref_is_refused_unfetched_even_if_no_argument_reaches_it(program):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        ref = f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"

        refusal = program.send(schema=of({"$ref": ref}))

        with pytest.raises(BlockingIOError):
            server.accept()
    assert refusal.status_code == 422
    assert "schema.properties.x.$ref: A remote $ref" in refusal.json()["detail"]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (of(TypeAdapter(Decimal).json_schema()), "480.10"),
        (of({"multipleOf": 0.01}), 19.99),
        (of({"pattern": r"^\p{L}+$"}), "Zoë"),
        (of({"$ref": "#/$defs/a~1b"}, **{"$defs": {"a/b": {"type": "integer"}}}), 10**30),
        (of({"properties": {"$ref": {}, "id": {}}, "default": {"$ref": "x"}}), {"$ref": "y"}),
    ],
)
def test_schemas_as_generators_write_them_are_taken(program, schema, value):
    assert program.propose(schema=schema, args={"x": value}, locked=[]).args == {"x": value}


def test_a_modification_cannot_hang_on_a_pattern_either(console, program, monkeypatch):
    request = program.propose(schema=of({"pattern": BACKTRACKING}), args={"x": "a"}, locked=[])
    shorten_budget(monkeypatch)

    with pytest.raises(Invalid, match="takes too long"):
        console.decide(request, "modify", args={"x": HOPELESS})


@pytest.mark.parametrize("schema", WITH_POINTERS.values(), ids=WITH_POINTERS)
def test_a_decimal_is_a_number_to_rules_however_the_schema_says_so(program, rule, schema):
    rule('when = "args.amount == 1000 && type(args.amount) == double"\nthen = "deny"')

    request = program.propose(schema=schema, args={"amount": "1000.00"}, locked=[])

    assert request.status == "rejected"


@pytest.mark.parametrize(
    ("field", "number"),
    [
        *product(["args", "facts", "metadata"], ["1e100000", "1e-100000", "9" * 5000]),
        *product(["args"], ['"1e100000"', '"-1E-999999999"', '" 1_0e400"', f'"1e{"9" * 30}"']),
    ],
    ids=lambda value: value[:16],
)
def test_a_number_out_of_range_is_refused_however_it_is_written(program, field, number):
    body = program.body | {"schema": of(MONEY), "locked": [], field: {"x": "NUMBER"}}

    refusal = program.post("interrupts", json.dumps(body).replace('"NUMBER"', number))

    assert refusal.status_code == 422
    assert "too large" in refusal.json()["detail"]
    assert not Session.objects.exists()


def test_a_reviewer_cannot_enter_such_a_number_and_text_that_resembles_one_is_text(
    console, program
):
    schema = {"properties": {"x": MONEY, "commit": {"type": "string"}}}
    request = program.propose(schema=schema, args={"x": "5", "commit": "1e100000"}, locked=[])

    with pytest.raises(Invalid, match=r"args\.x: This number is too large"):
        console.decide(request, "modify", args=request.args | {"x": "1e100000"})


def test_a_very_long_whole_number_breaks_no_page(console, program, client):
    schema = of({"type": "number", "multipleOf": 0.5, "minimum": 0.5})
    request = program.propose(schema=schema, args={"x": 10**400}, locked=[])
    client.force_login(console.person("admin").user)
    assert client.get(f"/inbox/{request.id}").status_code == 200

    console.decide(request, "modify", args={"x": 10**4000})

    assert client.get("/insights").status_code == 200
    assert program.start(request).json()["args"] == {"x": 10**4000}
