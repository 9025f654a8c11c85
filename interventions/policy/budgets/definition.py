"""A budget, as a rule's `budget` key holds it."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainValidator,
    StringConstraints,
    WithJsonSchema,
    model_serializer,
)

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.numerals import is_in_range, is_numeral
from interventions.policy import conditions
from interventions.policy.durations import in_words, read_window, write_duration
from interventions.policy.keys import Keyword, Text, plain, text_with_unit

By = Literal["customer", "session", "agent", "all"]

LARGEST = Decimal(10**14)
STEP = Decimal("1e-9")

_DOLLARS = re.compile(r"\$\s*([0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(\.[0-9]+)?")
_FOR: dict[By, str] = {
    "customer": "for each customer",
    "session": "for each session",
    "agent": "for each agent",
    "all": "in all",
}


def _read_max(value: Any) -> Decimal:
    text = str(value).strip()
    if dollars := _DOLLARS.fullmatch(text):
        text = dollars[1].replace(",", "") + (dollars[2] or "")
    if not (is_numeral(text) and is_in_range(text)):
        raise ValueError("Must be a plain number, like 5000 or 49.50.")
    most = Decimal(text)
    if not 0 < most <= LARGEST:
        raise ValueError(f"Must be more than 0, and at most {LARGEST:,}.")
    if most != most.quantize(STEP):
        raise ValueError("Must have at most 9 decimal places.")
    return most


def _checked_sum(source: str) -> str:
    conditions.check_amount(source)
    return source


class Budget(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    sum: Annotated[Text, AfterValidator(_checked_sum)]
    max: Annotated[Decimal, PlainValidator(_read_max), WithJsonSchema({"type": "number"})]
    per: Annotated[
        int,
        PlainValidator(lambda value: read_window(text_with_unit(value, "30d"))),
        WithJsonSchema({"type": "string", "examples": ["30d"]}),
    ]  # in seconds
    by: Annotated[By, Keyword] = "customer"
    unit: Annotated[
        str,
        StringConstraints(strip_whitespace=True, max_length=20),
        AfterValidator(plain),
    ] = "$"  # only for display

    @model_serializer
    def written(self) -> JsonObject:
        keys = {"sum": self.sum, "max": _written_number(self.max), "per": write_duration(self.per)}
        return keys | {"by": self.by} | ({} if self.unit == "$" else {"unit": self.unit})

    @property
    def measure(self) -> str:
        """A digest of `sum`. Budgets that add up the same thing share their past amounts."""
        return jsontext.digest(conditions.normalized(self.sum))

    @property
    def phrase(self) -> str:
        """Such as "$100 in 30 days for each customer"."""
        return f"{self.show(self.max)} in {in_words(self.per)} {_FOR[self.by]}"

    def show(self, amount: Decimal) -> str:
        """Write an amount with its unit: a sign goes before the number, and a word after it."""
        whole, _, fraction = f"{amount.normalize():,f}".partition(".")
        if not self.unit or self.unit[-1].isalpha():
            return f"{whole}{'.' if fraction else ''}{fraction} {self.unit}".strip()
        return f"{self.unit}{whole}" + (f".{fraction:0<2}" if fraction else "")


def _written_number(number: Decimal) -> int | float | str:
    """Return the number as TOML and JSON can hold it with no loss."""
    if number == int(number):
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else f"{number:f}"
