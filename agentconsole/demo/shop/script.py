"""Plays the model's part by keywords, so that the demo needs no key."""

import re
from collections.abc import Callable
from decimal import Decimal
from secrets import token_urlsafe

from agentconsole.demo.shop.store import Order, PaymentMethod
from agentconsole.demo.turns import ScriptedTurn
from agentconsole.providers import ModelRequest, Reply, call
from agentconsole.providers.scripted import Entry

_READS = ("list_orders", "list_payment_methods", "search_help")
_ADDRESS = r"(\d+ [^,.\d]{3,40}), *([^,.\d?]{2,40})"
_NUMBER = r"(\d+(?:,\d{3})*(?:\.\d\d?)?)"
_DAMAGE = r"scratch|broke|crack|damage|dead|fault|defect|not work|n.t (work|turn|charge)"
_LOST = r"never (arrived|came)|\blost\b|missing"
_OFFER = (
    "I can track an order, refund or replace it, cancel it or change its address, "
    "or get you a person. Try “My phone arrived scratched, I want a refund”."
)


def respond(request: ModelRequest) -> Entry:
    turn = ScriptedTurn(request)
    if not request.allows_calls:
        return "I have done what I could for now. Tell me if there is more."
    if done := [tool for tool in turn.results if tool not in (*_READS, "create_return_label")]:
        return _report(turn, done[-1])
    wish = _wish(turn.said)
    if wish is None and len(turn.messages) > 1 and turn.find(r"\d|^\W*(yes|the)\b"):
        wish = _wish(turn.messages[-2])  # it answers a question of ours
    if wish is None and turn.find(r"\border|\d{5}"):
        wish = _track
    if wish is None:
        return _small_talk(turn)
    if wish in (_advise, _refund, _cancel, _redirect, _replace, _track) and not turn.results:
        topic = "returns" if wish in (_advise, _refund, _replace) else "delivery"
        cards = [call("list_payment_methods")] if wish in (_advise, _refund) else []
        lookups = [call("list_orders"), *cards, call("search_help", topic=topic)]
        return ["Let me look at your orders.", *lookups]
    return wish(turn)


def _wish(text: str) -> Callable[[ScriptedTurn], Entry] | None:
    wishes = {
        r"human|person|manager|someone|lawyer|complain": _fetch_a_person,
        r"password|locked out|(sign|log).?in": _reset_password,
        r"price.?match|cheaper": _match_price,
        r"coupon|voucher|discount|compensat": _coupon,
        r"cancel": _cancel,
        r"address|moved|redirect": _redirect,
        rf"({_DAMAGE}).*(what can you|options)": _advise,
        r"replace|new one|send it again": _replace,
        rf"refund|money back|return (it|my|the)|{_DAMAGE}": _refund,
        r"warranty|return|how long": _terms,
        rf"where|track|status|when|late|arriv|{_LOST}": _track,
    }
    return next((wish for words, wish in wishes.items() if re.search(words, text, re.I)), None)


def _order(turn: ScriptedTurn, likely_status: str) -> Order | str:
    """Return the order that the customer means, or the question to ask them."""
    orders = [Order.model_validate(each) for each in turn.data("list_orders")]
    if number := turn.find(r"(?:order|#|^)\s*(\d{4,6})\b(?! \w+ \w+,)"):
        named = [order for order in orders if order.id == number]
        return named[0] if named else f"I can't find order {number}. {_listed(orders)} Which one?"
    words = set(re.findall(r"[a-z]{5,}|case", turn.said.lower()))
    for order in orders:
        if any(words & set(re.findall(r"[a-z]+", item.name.lower())) for item in order.items):
            return order
    return next((order for order in orders if order.status == likely_status), orders[-1])


def _listed(orders: list[Order]) -> str:
    lines = (f"- **{o.id}**, {o.status}: {' and '.join(i.name for i in o.items)}" for o in orders)
    return "Your orders are:\n\n" + "\n".join(lines) + "\n\n"


def _amount(turn: ScriptedTurn) -> str:
    written = turn.find(rf"\$ ?{_NUMBER}") or turn.find(rf"{_NUMBER} dollars")
    return written and f"{Decimal(written.replace(',', '')):.2f}"


def _card(turn: ScriptedTurn) -> PaymentMethod:
    """Return the first card that the customer names, or else the one that paid."""
    cards = [PaymentMethod.model_validate(each) for each in turn.data("list_payment_methods")]
    named = turn.find("|".join(card.brand for card in cards)).lower()
    return next((card for card in cards if card.brand.lower() == named), cards[0])


def _advise(turn: ScriptedTurn) -> Entry:
    order, card = _order(turn, "delivered"), _card(turn)
    if isinstance(order, str):
        return order
    return (
        f"I'm sorry about that. I can refund order {order.id} to your {card.brand} ending in "
        f"{card.last_four}, or send a replacement. Which would you like?"
    )


def _refund(turn: ScriptedTurn) -> Entry:
    order = _order(turn, "delivered")
    if isinstance(order, str):
        return order
    if not order.refundable:
        return f"Order {order.id} has already been refunded in full."
    damaged, lost = re.search(_DAMAGE, " ".join(turn.messages[-2:]), re.I), turn.find(_LOST)
    if damaged and "create_return_label" not in turn.results:
        label = call("create_return_label", order_id=order.id)
        return ["I'm sorry about that. First, a label so that you can send it back.", label]
    asked = _amount(turn)
    refund = call(
        "issue_refund",
        order_id=order.id,
        skus=[item.sku for item in order.items],
        amount=asked or order.refundable,
        payment_id=_card(turn).id,
        reason="damaged_on_arrival" if damaged else "never_arrived" if lost else "changed_mind",
        note=f"{'Partial' if asked else 'Full'} refund of order {order.id}.",
    )
    return Reply(
        text=f"I'm requesting a refund of {f'${asked}' if asked else 'the whole order'}.",
        reasoning=f"Order {order.id} is within 30 days, and ${order.refundable} is refundable.",
        calls=[refund],
    )


def _cancel(turn: ScriptedTurn) -> Entry:
    order = _order(turn, "shipped" if turn.find("shipped|dispatched|on its way") else "processing")
    if isinstance(order, str):
        return order
    return [f"I'll cancel order {order.id}.", call("cancel_order", order_id=order.id)]


def _redirect(turn: ScriptedTurn) -> Entry:
    order, found = _order(turn, "processing"), re.search(_ADDRESS, turn.said)
    if isinstance(order, str):
        return order
    if not found:
        return f"Where should order {order.id} go? Write it like “4 Harbour Lane, Exampleton”."
    address = {"street": found[1].strip(), "city": found[2].strip()}
    return ["I'll redirect it.", call("change_address", order_id=order.id, address=address)]


def _replace(turn: ScriptedTurn) -> Entry:
    order = _order(turn, "delivered")
    if isinstance(order, str):
        return order
    express = bool(turn.find("urgent|soon|quick|tomorrow"))
    return [
        "I'll have it sent again.",
        call("send_replacement", order_id=order.id, express=express),
    ]


def _track(turn: ScriptedTurn) -> Entry:
    orders = [Order.model_validate(each) for each in turn.data("list_orders")]
    return _listed(orders) + turn.sentence("search_help")


def _terms(turn: ScriptedTurn) -> Entry:
    if turn.results:
        return turn.sentence("search_help")
    topic = turn.find("warranty").lower() or ("returns" if turn.find("return") else "delivery")
    return call("search_help", topic=topic)


def _coupon(turn: ScriptedTurn) -> Entry:
    amount = _amount(turn) or "15.00"
    reason = "Late delivery" if turn.find("late|delay") else "Goodwill"
    return ["I'll ask for a coupon.", call("issue_coupon", amount=amount, reason=reason)]


def _reset_password(turn: ScriptedTurn) -> Entry:
    return ["I'll request a reset.", call("reset_password", temporary_password=token_urlsafe(9))]


def _match_price(turn: ScriptedTurn) -> Entry:
    choices = ["We will match the price", "We can offer a $10 coupon", "We cannot match it"]
    question = "The customer found a lower price elsewhere. What can we offer?"
    return ["Let me ask a colleague.", call("ask_operator", question=question, choices=choices)]


def _fetch_a_person(turn: ScriptedTurn) -> Entry:
    reason = "The customer asks to talk to a person."
    return ["Of course. I'm fetching a colleague.", call("hand_over", reason=reason)]


def _report(turn: ScriptedTurn, tool: str) -> str:
    if turn.failed(tool) and tool == "hand_over":
        return f"Nobody can join us just now, I'm afraid. {_OFFER}"
    if turn.failed(tool):
        ours = re.search(r"(Only \$|Order \d|A replacement).*", turn.sentence(tool))
        return f"I'm sorry, I can't do that. {ours[0] if ours else 'It was not approved.'}"
    if tool == "ask_operator":
        return f"My colleague says: {turn.sentence(tool)}."
    return f"That's done. {turn.sentence(tool)} Is there anything else?"


def _small_talk(turn: ScriptedTurn) -> str:
    if turn.find(r"thank|\bbye|that.s all|^\W*no\b"):
        return "You're welcome. Have a good day!"
    if turn.find(r"^\W*(hi|hello|hey|good \w+)\b"):
        return f"Hello! {_OFFER}"
    return f"I'm a scripted stand-in for a model, and that is beyond my script. {_OFFER}"
