"""The filter bar. Dates are read in the viewer's time zone."""

import re
from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms

from agentconsole.audit.search import Filters
from agentconsole.core import clock
from agentconsole.core.http.dates import DateRangeForm

_PERIODS = [("", "Any time"), ("1", "Today"), ("7", "Last 7 days"), ("30", "Last 30 days")]
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


class SessionField(forms.CharField):
    """A session's id, or any address that has it."""

    def clean(self, value: Any) -> UUID | None:
        found = _UUID.search(typed := super().clean(value))
        if typed and not found:
            raise forms.ValidationError("Paste the session's whole id, or its address.")
        return UUID(found[0]) if found else None


class FilterForm(DateRangeForm):
    q = forms.CharField(required=False, label="Search")
    days = forms.ChoiceField(required=False, choices=_PERIODS, label="Time range")
    actor = forms.CharField(required=False)
    action = forms.CharField(required=False)
    agent = forms.CharField(required=False)
    tool = forms.CharField(required=False)
    customer = forms.CharField(required=False)
    session = SessionField(required=False)
    before = forms.IntegerField(required=False, min_value=0, max_value=2**62)
    after = forms.IntegerField(required=False, min_value=0, max_value=2**62)

    @property
    def has_dates(self) -> bool:
        return bool(self["since"].value() or self["through"].value())

    def filters(self) -> Filters:
        """Return the filters. Typed dates override the time range."""
        data = self.cleaned_data
        since, until = self.moments()
        if data["days"] and not (since or until):
            today = clock.now().astimezone(self.zone).date()
            since = self.midnight(today - timedelta(int(data["days"]) - 1))
        names = ("q", "actor", "action", "agent", "tool", "customer", "session")
        return Filters(since=since, until=until, **{name: data[name] for name in names})
