"""Masks a conversation's secret arguments, which its history repeats with every later call."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from uuid import UUID

from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.jsontext import JsonObject
from interventions.models import Interrupt
from sessions.models import CallRecord

T = TypeVar("T")

_MAX_CALLS = 200


@dataclass(frozen=True)
class SecretValues:
    by_call: list[list[Any]]

    @classmethod
    def of(cls, session_id: UUID, args: JsonObject, secret: list[str]) -> "SecretValues":
        """Gather the secrets of a new call, and of its session's latest calls."""
        calls = [(args, secret)]
        for model, order in ((Interrupt, "-opened_at"), (CallRecord, "-created_at")):
            rows = model.objects.filter(session_id=session_id).exclude(secret=[])
            calls += rows.order_by(order).values_list("args", "secret")[:_MAX_CALLS]
        found = ([given[name] for name in names if name in given] for given, names in calls)
        return cls(list({jsontext.digest(each): each for each in found if each}.values()))

    def mask(self, value: T) -> T:
        return _mask(value, self.by_call)

    def mask_result(self, text: str) -> str:
        """Keep JSON valid, which masking a number in its text would not."""
        masked = self.mask(text)
        if masked != text:
            with suppress(ValueError):
                return self.mask(jsontext.dumps_exactly(self.mask(jsontext.loads_exactly(text))))
        return masked

    def forms_of(self, text: str) -> set[str]:
        """Return the text, and what masking any one call's secrets makes of it."""
        return {text, *(_mask(text, each) for each in self.by_call)}


def _mask(value: T, secrets: list[Any]) -> T:
    return cast(T, masking.mask_in_value(value, {"": secrets}, [""] if secrets else []))
