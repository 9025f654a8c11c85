"""The filter bar. Dates are read in the viewer's time zone."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpRequest

from agentconsole.audit.search import Filters
from agentconsole.core import clock
from agentconsole.core.display.times import viewer_zone

_PERIODS = [("", "Any time"), ("1", "Today"), ("7", "Last 7 days"), ("30", "Last 30 days")]
_SANE_DATES = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))]
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


class SessionField(forms.CharField):
    """A session's id, or any address that has it."""

    def clean(self, value: Any) -> UUID | None:
        found = _UUID.search(typed := super().clean(value))
        if typed and not found:
            raise forms.ValidationError("Paste the session's whole id, or its address.")
        return UUID(found[0]) if found else None


class FilterForm(forms.Form):
    q = forms.CharField(required=False, label="Search")
    days = forms.ChoiceField(required=False, choices=_PERIODS, label="Time range")
    since = forms.DateField(required=False, label="From", validators=_SANE_DATES)
    through = forms.DateField(required=False, label="To", validators=_SANE_DATES)
    actor = forms.CharField(required=False)
    action = forms.CharField(required=False)
    agent = forms.CharField(required=False)
    tool = forms.CharField(required=False)
    customer = forms.CharField(required=False)
    session = SessionField(required=False)
    before = forms.IntegerField(required=False, min_value=0, max_value=2**62)
    after = forms.IntegerField(required=False, min_value=0, max_value=2**62)

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET)
        self._zone = viewer_zone(request)

    def clean(self) -> dict[str, Any]:
        since, through = self.cleaned_data.get("since"), self.cleaned_data.get("through")
        if since and through and since > through:
            self.add_error("through", "This is before the first day.")
        return self.cleaned_data

    def filters(self) -> Filters:
        """Return the filters. Typed dates override the time range."""
        data = self.cleaned_data
        since, through = data["since"], data["through"]
        if data["days"] and not (since or through):
            since = clock.now().astimezone(self._zone).date() - timedelta(int(data["days"]) - 1)
        names = ("q", "actor", "action", "agent", "tool", "customer", "session")
        return Filters(
            since=since and self._midnight(since),
            until=through and self._midnight(through + timedelta(days=1)),
            **{name: data[name] for name in names},
        )

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self._zone)
