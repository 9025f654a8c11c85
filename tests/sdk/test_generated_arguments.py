"""For generated types, the reviewer, the policy and the tool get the same values."""

import random
import uuid
from dataclasses import dataclass, make_dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from pydantic import (
    AfterValidator,
    Base64Str,
    BaseModel,
    ConfigDict,
    Field,
    Json,
    PlainSerializer,
    Strict,
    TypeAdapter,
    computed_field,
    create_model,
)

from agentconsole import Agent, Context, tool, workflow
from agentconsole.runtime import jsontext
from agentconsole.sdk.errors import InvalidArguments
from agentconsole.testing import call, open_console
from interventions.models import Interrupt


class Size(Enum):
    SMALL = "s"


@dataclass
class Sample:
    hint: Any
    sent: Any
    shown: Any  # what a reviewer must see


LEAVES = [
    Sample(int, 7, 7),
    Sample(str, " 00421\n", " 00421\n"),
    Sample(bool, True, True),
    Sample(Decimal, "480.10", "480.10"),
    Sample(Size, "s", "s"),
    Sample(Literal["a", "b"], "b", "b"),
    Sample(date, "2027-01-02", "2027-01-02"),
    Sample(Annotated[datetime, Strict()], "2027-01-02T03:04:05Z", "2027-01-02T03:04:05Z"),
    Sample(timedelta, 90, "PT1M30S"),
    Sample(Base64Str, "aGk=", "hi"),
    Sample(Json[list[int]], "[1]", [1]),
    Sample(set[int], [15, 7, 1], [1, 7, 15]),
    Sample(frozenset[str], ["vip", "late", "spam"], ["late", "spam", "vip"]),
    Sample(Annotated[int, AfterValidator(lambda dollars: dollars * 100)], 5, 500),
    Sample(Annotated[str, PlainSerializer(lambda _: "****")], "4242", "4242"),
]


class WithOutput(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @computed_field
    @property
    def only_in_output(self) -> int:
        return 1


def sample(rng, depth):
    kind = rng.choice(["list", "tuple", "dict", "optional", "dataclass", *["model"] * 4])
    if not depth:
        return rng.choice(LEAVES)
    if kind == "model":
        return model_sample(rng, depth)
    inner = sample(rng, depth - 1)
    hint, wrap = {
        "list": (list[inner.hint], lambda value: [value, value]),
        "tuple": (tuple[int, inner.hint], lambda value: [1, value]),
        "dict": (dict[str, inner.hint], lambda value: {"key": value}),
        "optional": (inner.hint | None, lambda value: value),
        "dataclass": (make_dataclass("Box", [("held", inner.hint)]), lambda v: {"held": v}),
    }[kind]
    return Sample(hint, wrap(inner.sent), wrap(inner.shown))


def model_sample(rng, depth):
    fields, sent, shown = {}, {}, {}
    for name in "abc":
        inner = sample(rng, rng.randrange(depth))
        way = rng.choice(["plain", "excluded", "aliased", "unsent", "unsent None", "factory"])
        key = f"in_{name}" if way == "aliased" else name
        fields[name], shown[key] = {
            "plain": ((inner.hint, ...), inner.shown),
            "excluded": ((inner.hint, Field(None, exclude=True)), inner.shown),
            "aliased": (
                (inner.hint, Field(validation_alias=key, serialization_alias="out")),
                inner.shown,
            ),
            "unsent": ((bool, True), True),
            "unsent None": ((inner.hint, None), None),
            "factory": ((list[str], Field(default_factory=lambda: ["all"])), ["all"]),
        }[way]
        if way in ("plain", "excluded", "aliased"):
            sent[key] = inner.sent
    base = rng.choice([BaseModel, WithOutput])
    return Sample(create_model("Made", __base__=base, **fields), sent, shown)


def in_full(value):
    """Pydantic's equality passes over which fields were sent."""
    if isinstance(value, BaseModel):
        return type(value), value.model_fields_set, in_full(dict(value))
    if isinstance(value, list | tuple):
        return type(value), [in_full(each) for each in value]
    if isinstance(value, dict) or hasattr(value, "held"):
        return {k: in_full(v) for k, v in getattr(value, "__dict__", value).items()}
    return type(value), value


@pytest.fixture
def kit(db):
    with open_console(own_database=False) as console:
        yield console


def tool_taking(hint, received):
    def act(value: hint, count: int = 1, remark: str = None):  # noqa: RUF013
        received.append((value, count, remark))

    return tool(act)


def test_generated_arguments_are_shown_judged_and_received_alike(kit):
    for seed in range(60):
        made, received = sample(random.Random(seed), depth=seed % 4), []
        agent = Agent(name=f"a{seed}", model="openai:x", tools=[tool_taking(made.hint, received)])
        run = kit.start(agent, "Go", script=[call("act", value=made.sent), "Done."])
        assert run.request.args == {"value": made.shown, "count": 1, "remark": None}, seed
        assert Interrupt.objects.get(id=run.request.id).case.args == run.request.args, seed

        run.request.modify(count=2) if seed % 2 else run.request.approve()
        without_us = TypeAdapter(made.hint).validate_json(jsontext.dumps(made.sent))
        assert in_full(received) == in_full([(without_us, 1 + seed % 2, None)]), seed


class Line(BaseModel):
    sku: str
    note: str = None
    id: uuid.UUID = Field(default_factory=uuid.uuid4)
    code: Base64Str = Field("", exclude=True)


def test_a_value_from_a_factory_is_made_once_and_a_removed_row_leaves_the_rest_as_sent(kit):
    received = []
    agent = Agent(name="a", model="openai:x", tools=[tool_taking(list[Line], received)])
    lines = [{"sku": "A", "note": "Fragile"}, {"sku": "B"}]
    run = kit.start(agent, "Go", script=[call("act", value=lines), "Done."])
    kept = run.request.args["value"][1]
    run.request.modify(value=[kept])
    [([line], _, _)] = received
    assert (str(line.id), line.sku, "note" in line.model_fields_set) == (kept["id"], "B", False)


class Contact(BaseModel):
    email: str | None = None
    phone: str | None = None
    rehearse: bool = Field(False, exclude=True)


def test_a_model_passed_by_code_arrives_as_it_was(kit):
    received, contact = [], Contact(email="a@example.com", rehearse=True)
    act = tool_taking(Contact, received)

    @workflow
    def update(ctx: Context, message: str):
        ctx.call(act, value=ctx.step("load", lambda: contact))

    kit.start(update, "Go").request.approve()
    assert in_full(received[0][0]) == in_full(contact)


@pytest.mark.parametrize("number", ["1e100000", "-1e-100000"])
def test_a_huge_decimal_is_invalid(number):
    with pytest.raises(InvalidArguments, match=r"value\.0: This number is too large"):
        tool_taking(list[Decimal], []).arguments.settle({"value": [number]})
