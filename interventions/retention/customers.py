"""Finds the customer that a mistyped id may have meant."""

from agentconsole.core.display.spelling import closest
from agentconsole.core.fields import storable
from sessions.models import Session

_NEIGHBOURS = 200


def suggestion(customer: str) -> str:
    """Return a sentence that offers a similar id, or nothing.

    It reads the ids on either side of this one in the index, so it never scans all sessions.
    """
    customer = storable(customer)[:200]
    ids = Session.objects.values_list("customer_id", flat=True).distinct()
    near: set[str] = set()
    for spelling in {customer, customer.lower(), customer.upper()}:
        near.update(ids.filter(customer_id__gte=spelling).order_by("customer_id")[:_NEIGHBOURS])
        near.update(ids.filter(customer_id__lt=spelling).order_by("-customer_id")[:_NEIGHBOURS])
    close = closest(customer, sorted(near - {"", customer}))
    return f"Did you mean {close!r}?" if close else ""


def mismatch(customer: str) -> str:
    """Return a warning if no session has exactly this customer id."""
    customer = customer.strip()
    if not customer or Session.objects.filter(customer_id=customer).exists():
        return ""
    return f"No session has exactly this customer id. {suggestion(customer)}".strip()
