"""The rows of the rule form that hold a rule's budgets."""

import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from django import forms
from django.http import QueryDict

from agentconsole.runtime.jsontext import JsonObject
from interventions.policy.budgets.definition import Budget

_KEYS = tuple(Budget.model_fields)
_BY = {"customer": "Each customer", "session": "Each session", "agent": "Each agent", "all": "All"}
_LABELS = {"sum": "Add up", "unit": "Unit", "max": "At most", "per": "Within", "by": "For"}
_PLACE = re.compile(rf"(?:In budget ([0-9]+), )?({'|'.join(_KEYS)}): ")


class BudgetRows(forms.Widget):
    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Any:
        """Return the rows that were filled in. A blank row still has a unit and a `by`."""
        assert isinstance(data, QueryDict)
        columns = ([each.strip() for each in data.getlist(f"{name}-{key}")] for key in _KEYS)
        rows = (dict(zip(_KEYS, row, strict=True)) for row in zip_longest(*columns, fillvalue=""))
        return [row for row in rows if row["sum"] or row["max"] or row["per"]]


class BoundBudgets(forms.BoundField):
    """Puts a mistake, which names its place as a policy file would, in the form's own terms."""

    @property
    def rows(self) -> list[JsonObject]:
        """The rows to draw. `invalid` is the key of the box that holds the mistake, if any."""
        *filled, blank = self.value()
        if not self.errors:
            return [*filled, blank]
        if not (place := _PLACE.match(str(self.errors[0]))):
            return [*(row | {"invalid": "sum"} for row in filled), blank]
        filled[int(place[1] or 1) - 1]["invalid"] = place[2]
        return [*filled, blank]

    @property
    def mistake(self) -> str:
        said = " ".join(map(str, self.errors))
        if not (place := _PLACE.match(said)):
            return said
        row = f" in budget {place[1]}" if place[1] else ""
        return f"“{_LABELS[place[2]]}”{row}: {said[place.end() :]}"


class BudgetField(forms.Field):
    """Gives the `budget` key as a file holds it. `policy/budget_rows.html` draws it."""

    widget = BudgetRows
    choices_of_by = _BY

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> BoundBudgets:
        return BoundBudgets(form, self, field_name)

    def to_python(self, value: Any) -> list[JsonObject] | JsonObject:
        tables = [
            {key: text for key, text in row.items() if text or key == "unit"} for row in value
        ]
        return tables[0] if len(tables) == 1 else tables

    def prepare_value(self, value: Any) -> list[JsonObject]:
        """Return the rows to draw, with a blank one at the end."""
        tables = [value] if isinstance(value, dict) else value or []
        return [{"unit": "$"} | each for each in [*tables, {}]]
