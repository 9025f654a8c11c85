from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from agentconsole.accounts import logins
from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import NotFound
from agentconsole.demo import staff
from agentconsole.demo.shop.store import orders, shoppers


@require_safe
def sign_in(request: HttpRequest, ticket: str) -> HttpResponse:
    logins.sign_in(request, staff.holder_of(ticket))
    return redirect("/")


@require_safe
@page(Permission.READ)
def customer_record(request: HttpRequest, person: Person, customer_id: str) -> HttpResponse:
    """Stands in for the shop's own back office, and shows what the tools really changed."""
    if (shopper := shoppers.find(customer_id)) is None:
        raise NotFound("The shop has no such customer.")
    context = {
        "customer_id": customer_id,
        "account": shopper.model_dump(mode="json", exclude={"order_ids"}),
        "orders": {
            number: orders.get(number).model_dump(mode="json", exclude={"id", "customer_id"})
            for number in shopper.order_ids
        },
    }
    return render(request, "demo/customer.html", context)
