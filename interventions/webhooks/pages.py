from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.pagination import paginate
from agentconsole.core.http.forms import refusals_on
from interventions.webhooks import changes, lookup
from interventions.webhooks.forms import NewWebhookForm, SettingsForm
from interventions.webhooks.models import Delivery

_DELIVERIES_SHOWN = 30


@page()
def overview(request: HttpRequest, person: Person) -> HttpResponse:
    latest = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-created_at", "-id")
    webhooks = lookup.list_webhooks(by=person).annotate(
        last_status=Subquery(latest.values("status")[:1]),
        last_failures=Subquery(latest.values("failures")[:1]),
        last_at=Subquery(latest.values("created_at")[:1]),
    )
    context = {"webhooks": webhooks.order_by("pk"), "has_links": bool(settings.CONFIG.public_url)}
    return render(request, "webhooks/overview.html", context)


@page()
def deliveries(request: HttpRequest, person: Person, webhook_id: int) -> HttpResponse:
    status = request.GET.get("status", "")
    found = lookup.list_deliveries(webhook_id, by=person, status=status)
    has_given_up = status == Delivery.Status.FAILED and found.exists()
    if status == Delivery.Status.FAILED:  # those that are still being retried have failed too
        retried = Q(due_at__isnull=False, failures__gt=0)
        found |= lookup.list_deliveries(webhook_id, by=person).filter(retried)
    context = {
        "has_given_up": has_given_up,
        "webhook": lookup.get_webhook(webhook_id, by=person),
        "status": status,
        "page": paginate(found, request.GET.get("cursor"), lambda d: d, size=_DELIVERIES_SHOWN),
    }
    return render(request, "webhooks/deliveries.html", context)


@page(Permission.ADMINISTER)
def add(request: HttpRequest, person: Person) -> HttpResponse:
    form = NewWebhookForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            webhook = changes.add_webhook(by=person, **form.cleaned_data)
            messages.success(request, "Webhook added.")
            return redirect("webhook-settings", webhook.pk)
    return render(request, "webhooks/add.html", {"form": form}, status=form.status)


@page(Permission.ADMINISTER)
def edit(request: HttpRequest, person: Person, webhook_id: int) -> HttpResponse:
    webhook = lookup.get_webhook(webhook_id, by=person)
    form = SettingsForm(request.POST or None, initial=SettingsForm.values_of(webhook))
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            stored = SettingsForm.values_of(lookup.get_webhook(webhook_id, by=person, lock=True))
            changes.change_webhook(webhook_id, by=person, **form.merged(stored))
            messages.success(request, form.saved("Saved."))
            return redirect("webhook-settings", webhook_id)
    context = {"webhook": webhook, "form": form}
    return render(request, "webhooks/settings.html", context, status=form.status)


@require_POST
@page()
def switch(request: HttpRequest, person: Person, webhook_id: int) -> HttpResponse:
    changes.change_webhook(webhook_id, by=person, enabled=request.POST.get("to") == "on")
    return redirect("webhook", webhook_id)


@require_POST
@page()
def rotate_secret(request: HttpRequest, person: Person, webhook_id: int) -> HttpResponse:
    changes.rotate_secret(webhook_id, by=person)
    messages.success(request, "There is a new secret. The old one signs too for 24 hours.")
    return redirect("webhook-settings", webhook_id)


@require_POST
@page()
def remove(request: HttpRequest, person: Person, webhook_id: int) -> HttpResponse:
    changes.remove_webhook(webhook_id, by=person)
    messages.success(request, "Webhook removed.")
    return redirect("webhooks")


@require_POST
@page()
def send_test(request: HttpRequest, person: Person, webhook_id: int) -> HttpResponse:
    changes.send_test(webhook_id, by=person)
    return redirect("webhook", webhook_id)


@require_POST
@page()
def send_again(
    request: HttpRequest, person: Person, webhook_id: int, delivery_id: UUID
) -> HttpResponse:
    changes.send_again(webhook_id, delivery_id, by=person)
    messages.success(request, "It will be sent again.")
    return redirect("webhook", webhook_id)


@require_POST
@page()
def send_failed_again(request: HttpRequest, person: Person, webhook_id: int) -> HttpResponse:
    count = changes.send_failed_again(webhook_id, by=person)
    messages.success(request, f"{count} message{pluralize(count)} will be sent again.")
    return redirect("webhook", webhook_id)
