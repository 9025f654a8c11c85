"""One page with three forms. Whatever deletes data first shows how much, and asks again."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.audit.pages.filters import SessionField
from agentconsole.core.http.forms import EditForm, refusals_on
from agentconsole.core.problems import NotFound
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions.retention import customers, erasure, expiry, legal_holds
from interventions.retention.models import Schedule

_PAGE_SIZE = 50


class ScheduleForm(EditForm):
    days = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=expiry.MAX_DAYS,
        label="Days to keep a finished session",
        help_text="Counted from its last event. Leave it empty to keep sessions for ever.",
    )
    includes_audit = forms.BooleanField(
        required=False,
        label="Also erase the details of its audit entries",
        help_text="Who decided, and when, stays in the chain either way.",
    )


class HoldForm(forms.Form):
    customer = forms.CharField(required=False, label="Customer id")
    session = SessionField(required=False, label="Or a session id")
    reason = forms.CharField()
    anyway = forms.BooleanField(required=False, label="Hold this id anyway, for sessions to come")

    is_unknown = False

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        warning = customers.mismatch(given.get("customer", ""))
        self.is_unknown = bool(warning)
        if not given.pop("anyway") and warning:
            self.add_error("customer", f"Nothing was held. {warning}")
        return given


class ErasureForm(forms.Form):
    customer = forms.CharField(label="Customer id", widget=forms.TextInput({"autocomplete": "off"}))
    reference = forms.CharField(required=False, help_text="Such as a ticket. It is kept for good.")


@require_safe
@page(Permission.READ_SETTINGS)
def overview(request: HttpRequest, person: Person) -> HttpResponse:
    return _show(request, person)


@require_POST
@page(Permission.ADMINISTER)
def set_schedule(request: HttpRequest, person: Person) -> HttpResponse:
    form = ScheduleForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            stored = Schedule.current().values
            days = (merged := form.merged(stored))["days"]
            if days and "confirmed" not in request.POST and (count := expiry.count_expired(days)):
                return _confirm_expiry(request, merged, stored, count)
            with transaction.atomic():
                chain.lock()
                expiry.set_schedule(**form.merged(Schedule.current().values), by=person)
            messages.success(request, form.saved("Saved."))
            return redirect("retention")
    return _show(request, person, schedule_form=form)


@require_POST
@page(Permission.ADMINISTER)
def place_hold(request: HttpRequest, person: Person) -> HttpResponse:
    form = HoldForm(request.POST, auto_id="hold_%s")
    if form.is_valid():
        with refusals_on(form):
            legal_holds.place_hold(**form.cleaned_data, by=person)
            messages.success(request, "Placed the hold.")
            return redirect("retention")
    return _show(request, person, hold_form=form)


@require_POST
@page(Permission.ADMINISTER)
def release_hold(request: HttpRequest, person: Person, hold_id: int) -> HttpResponse:
    legal_holds.release_hold(hold_id, by=person)
    messages.success(request, "Released the hold.")
    return redirect("retention")


@require_POST
@page(Permission.ADMINISTER)
def erase(request: HttpRequest, person: Person) -> HttpResponse:
    form = ErasureForm(request.POST, auto_id="erase_%s")
    if form.is_valid():
        try:
            with refusals_on(form):
                if "confirmed" in request.POST:
                    erased = erasure.erase_customer(**form.cleaned_data, by=person)
                    messages.success(request, f"Erased {erased}.")
                    return redirect("retention")
                found = erasure.footprint_of(form.cleaned_data["customer"], by=person)
                context = {"form": form, "found": found}
                return render(request, "retention/confirm_erasure.html", context)
        except NotFound as nothing:
            form.add_error("customer", nothing.detail)
    return _show(request, person, erasure_form=form)


def _confirm_expiry(
    request: HttpRequest, merged: JsonObject, stored: JsonObject, count: int
) -> HttpResponse:
    """Ask about the merged values, and carry on from the schedule as it is now."""
    form = ScheduleForm(merged | {"base": jsontext.dumps(stored)})
    form.full_clean()
    return render(request, "retention/confirm_expiry.html", {"form": form, "count": count})


def _show(request: HttpRequest, person: Person, **refused: forms.Form) -> HttpResponse:
    schedule = expiry.get_schedule(by=person)
    shown = Paginator(legal_holds.list_holds(by=person), _PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    context: dict[str, Any] = {
        "schedule": schedule,
        "holds": shown,
        "hold_rows": [(each, customers.mismatch(each.customer_id)) for each in shown],
        "schedule_form": ScheduleForm(initial=schedule.values),
        "hold_form": HoldForm(auto_id="hold_%s"),
        "erasure_form": ErasureForm(auto_id="erase_%s"),
    }
    context |= refused
    status = 409 if context["schedule_form"].clashes else 422 if refused else 200
    return render(request, "retention/overview.html", context, status=status)
