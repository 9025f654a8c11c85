"""Gives the `clerk` agent its orders, and works the inbox as an operator would."""

import json

from playwright.sync_api import expect

ITEMS = [
    {"name": "Aurora X2 phone, 128 GB", "sku": "AX2-128", "quantity": 1, "price": "440.00"},
    {"name": "Leather case, forest green", "sku": "CASE-07", "quantity": 1, "price": "40.00"},
]


def orders(*calls, saying=""):
    return f"{saying}\n{json.dumps(calls)}"


def refund(amount="480.00", order_id=10482, **more):
    return "issue_refund", {"order_id": order_id, "amount": amount, **more}


def coupon(to, value=5):
    return "issue_coupon", {"to": to, "value": value}


def ask(stack, *calls, customer, agent="clerk", saying=""):
    """Start a session, and give its open request."""
    message = orders(*calls, saying=saying)
    whom = {"id": customer, "name": customer, "url": "https://example.com/customers/1"}
    return stack.wait_for_request(stack.start_session(agent, message, customer=whom))


def reply(stack, request):
    return stack.wait_for_event(request["session"], "turn.finished")["data"]["text"]


def live(page):
    """Wait until the socket is open and, in the inbox, has sent the list."""
    expect(page.locator("#connection")).to_have_attribute("data-state", "live")
    expect(page.locator("html:not([data-listed]) #rows")).to_have_count(0)
    return page


def opened(page, request):
    """Wait until this request is on screen and can be decided."""
    expect(page.locator("#panel:not([inert])")).to_have_attribute("data-request", request["id"])
    expect(page.locator("body[data-guarded]")).to_have_count(0)
    return page
