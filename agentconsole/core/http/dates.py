"""Filters on dates: whole days in the viewer's time zone on a page, and moments in the API."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpRequest
from pydantic import AfterValidator

from agentconsole.core.display.times import viewer_zone

_SANE_DATES = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))]


class DateRangeForm(forms.Form):
    since = forms.DateField(required=False, label="From", validators=_SANE_DATES)
    through = forms.DateField(required=False, label="To", validators=_SANE_DATES)

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET)
        self.zone = viewer_zone(request)

    def clean(self) -> dict[str, Any]:
        since, through = self.cleaned_data.get("since"), self.cleaned_data.get("through")
        if since and through and since > through:
            self.add_error("through", "This is before the first day.")
        return self.cleaned_data

    def moments(self) -> tuple[datetime | None, datetime | None]:
        """Return the start of the first day, and the start of the day after the last."""
        since, through = self.cleaned_data["since"], self.cleaned_data["through"]
        return since and self.midnight(since), through and self.midnight(through + timedelta(1))

    def midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone)


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


Moment = Annotated[datetime, AfterValidator(_in_utc)]
