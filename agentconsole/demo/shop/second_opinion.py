"""Plays the second model's part by keywords. It knows three mistakes, and approves all else."""

import json
import re
from decimal import Decimal
from typing import Any

from agentconsole.providers import ModelRequest, UserMessage

NAME = "scripted-stand-in"

Json = dict[str, Any]


def respond(request: ModelRequest) -> str:
    """Each line of the request is JSON or a heading, and the last is the call."""
    (message,) = request.messages
    assert isinstance(message, UserMessage)
    *lines, call = (json.loads(e) for e in message.text.split("\n") if e.startswith("{"))
    said = [each["customer"] for each in lines if "customer" in each]
    order: Json = next((each["record"] for each in lines if each.get("argument") == "order_id"), {})
    objection = None
    if call["tool"] == "cancel_order" and said:
        objection = _unwanted_cancellation(said[-1])
    elif call["tool"] == "issue_refund" and said:
        objection = _kept_case(said[-1], call["args"], order) or _missing_fee(call["args"], order)
    approval = {"verdict": "approve", "reason": "My script knows no fault in this call."}
    return json.dumps(objection or approval)


def _unwanted_cancellation(said: str) -> Json | None:
    if not (words := re.search(r"(do not|don.t) cancel( it)?", said, re.I)):
        return None
    reason = "The call cancels an order that the customer wants to keep."
    return {"verdict": "reject", "reason": reason, "quotes": [words[0]]}


def _kept_case(said: str, args: Json, order: Json) -> Json | None:
    words = re.search(r"(the )?case[^.]*keep( it)?|keep(ing)? the case", said, re.I)
    others = [each for each in order.get("items", ()) if each["sku"] != "CASE-07"]
    if not (words and others and "CASE-07" in args["skus"]):
        return None
    return {
        "verdict": "modify",
        "reason": "The refund includes the case, which the customer is keeping.",
        "quotes": [words[0]],
        "change": {"skus": [each["sku"] for each in others], "amount": f"{_price(others):.2f}"},
    }


def _missing_fee(args: Json, order: Json) -> Json | None:
    price = _price(order.get("items", ()))
    if args["reason"] != "changed_mind" or not price or Decimal(args["amount"]) < price:
        return None
    reason = "The customer changed their mind, but the restocking fee is not taken off."
    change = {"amount": f"{price * Decimal('0.9'):.2f}"}
    return {"verdict": "modify", "reason": reason, "change": change}


def _price(items: list[Json]) -> Decimal:
    return sum((Decimal(each["price"]) * each["quantity"] for each in items), Decimal(0))
