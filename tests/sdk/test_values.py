import copy
import enum
import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import pytest
from pydantic import BaseModel, Field

from agentconsole.runtime import jsontext
from agentconsole.sdk.errors import Unstorable
from agentconsole.sdk.replay import values


class Colour(enum.StrEnum):
    RED = "red"


class Order(BaseModel):
    total: Decimal = Field(alias="sum")
    extra: Any = None


@dataclass(frozen=True, slots=True)
class Parcel:
    orders: tuple[Order, ...]


@pytest.mark.parametrize(
    "value",
    [
        Decimal("1.10"),
        [date(2027, 1, 2), datetime(2027, 1, 2, tzinfo=UTC), timedelta(days=-1, microseconds=1)],
        {1: Colour.RED, (2, 3): {UUID(int=4)}},
        {"$type": "Decimal", "value": "not a tag"},
        Parcel((Order(sum=Decimal("2.50"), extra=Decimal(1)),)),
        [b"\xff", float("inf"), 2**80, "\x00\ud800", None],
    ],
)
def test_a_value_comes_back_from_json_as_itself(value):
    restored = values.decode(json.loads(jsontext.dumps(values.encode(value)).encode()))
    assert (restored, repr(restored)) == (value, repr(value))


def test_what_could_not_come_back_is_refused_at_once():
    class Local(BaseModel): ...

    endless = []
    endless.append(endless)
    for value, message in [(Local(), "top level"), (endless, "itself"), ([len], "cannot be")]:
        with pytest.raises(Unstorable, match=message):
            values.encode(value)


@pytest.mark.parametrize("tag", ["antigravity:geohash", "subprocess:Popen", "os:system"])
def test_stored_data_imports_nothing_and_calls_nothing(tag):
    with pytest.raises(Unstorable):
        values.decode({"$type": tag, "value": {"args": "true"}})


@pytest.mark.parametrize("kind", ["set", "frozenset"])
def test_a_stored_set_is_iterated_in_its_stored_order(kind):
    stored = [f"invoice {n}" for n in (5, 3, 9, 1, 7, 2)]
    restored = values.decode({"$type": kind, "value": stored})
    assert (list(restored), restored) == (stored, set(stored))
    assert list(restored - {"invoice 9"}) == [each for each in stored if each != "invoice 9"]
    assert list(copy.deepcopy(restored)) == stored
    assert values.encode(restored) == {"$type": kind, "value": stored}
