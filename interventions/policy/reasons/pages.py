from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core.fields import storable
from agentconsole.core.http.forms import EditForm, refusals_on
from interventions.policy import store
from interventions.policy.editor.hints import hints
from interventions.policy.models import ReasonList
from interventions.policy.reasons import lists


def _name(kind: str) -> forms.CharField:
    attrs = {"placeholder": f"Any {kind}", "list": f"known-{kind}s", "autocomplete": "off"}
    return forms.CharField(required=False, widget=forms.TextInput(attrs))


class ReasonsForm(EditForm):
    agent = _name("agent")
    tool = _name("tool")
    outside = forms.BooleanField(required=False, label="This agent runs elsewhere: check no names")
    reasons = forms.CharField(
        required=False,
        help_text="One on each line. The agent reads the chosen one, so write whole sentences.",
        widget=forms.Textarea({"rows": 8, "dir": "auto"}),
    )
    exists = forms.BooleanField(required=False, widget=forms.HiddenInput)

    @property
    def is_for_stored_list(self) -> bool:
        # A hidden input sends False back as the text "False".
        return bool(self.fields["exists"].to_python(self["exists"].value()))

    def clean_reasons(self) -> str:
        if "remove" in self.data:
            return ""
        if reasons := lists.cleaned(self.cleaned_data["reasons"].splitlines()):
            return "\n".join(reasons)
        raise forms.ValidationError("Write at least one reason.")


@require_safe
@page(Permission.READ_SETTINGS)
def overview(request: HttpRequest, person: Person) -> HttpResponse:
    found = lists.all_lists(by=person)
    has_default = any(not (each.agent or each.tool) for each in found)
    context = {"lists": found, "built_in": () if has_default else lists.BUILT_IN}
    return render(request, "policy/reasons.html", context | {"policy": store.current()})


@require_http_methods(["GET", "HEAD", "POST"])
@page(Permission.ADMINISTER)
def edit(request: HttpRequest, person: Person) -> HttpResponse:
    form = ReasonsForm(request.POST) if request.method == "POST" else _unbound_form(request)
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            chain.lock()
            scope = {key: form.cleaned_data[key] for key in ("agent", "tool", "outside")}
            stored = "\n".join(lists.stored(scope["agent"], scope["tool"]))
            reasons = form.merged({"reasons": stored})["reasons"].splitlines()
            saved = lists.set_reasons(reasons, **scope, by=person)
            said = f"{'Saved' if reasons else 'Removed'}: {saved.title}."
            messages.success(request, form.saved(said))
            return redirect("reasons")
    policy = store.current()
    shown = ReasonList(agent=form["agent"].value() or "", tool=form["tool"].value() or "")
    context: dict[str, Any] = {"form": form, "shown": shown, "hints": hints(policy.rules)}
    return render(
        request, "policy/reason_list.html", context | {"policy": policy}, status=form.status
    )


def _unbound_form(request: HttpRequest) -> ReasonsForm:
    """Show the list that the query names. Without a query, the form is for a new list."""
    agent, tool = (storable(request.GET.get(key, "")) for key in ("agent", "tool"))
    stored = lists.stored(agent, tool) if request.GET else []
    form = ReasonsForm(initial={"reasons": "\n".join(stored)})
    # These only say which list is meant, so they stay out of `initial`, which is merged.
    for name, value in (("agent", agent), ("tool", tool), ("exists", bool(stored))):
        form.fields[name].initial = value
    return form
