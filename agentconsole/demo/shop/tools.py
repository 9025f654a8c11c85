"""What the support agent can do. Each check refuses what cannot be right, with nobody asked."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field

from agentconsole import Context, ToolError, tool
from agentconsole.demo.shop.store import (
    Address,
    Order,
    PaymentMethod,
    orders,
    payment_methods,
    shopper,
    shoppers,
)

Money = Annotated[Decimal, Field(gt=0, decimal_places=2)]

HELP = {
    "returns": "Anything can be returned within 30 days. Damaged goods are refunded in full.",
    "delivery": "Orders leave within a day and arrive in 2 to 4 working days.",
    "warranty": "Devices have a two-year warranty, and accessories one year.",
}


def customer_id(ctx: Context) -> str:
    return ctx.customer.id if ctx.customer else f"guest-{ctx.session_id}"


def own_order(ctx: Context, order_id: str) -> Order:
    """Return an order if it is this customer's.

    The customer comes from whoever started the session, so the model cannot forge it.
    """
    if order_id not in shopper(customer_id(ctx)).order_ids:
        raise ToolError(f"This customer has no order {order_id}.")
    return orders.get(order_id)


def own_card(ctx: Context, payment_id: str) -> str:
    """Name a card if it is this customer's."""
    for card in payment_methods(customer_id(ctx)):
        if card.id == payment_id:
            return f"{card.brand} ending in {card.last_four}"
    raise ToolError(f"This customer has no payment method {payment_id}.")


def order_facts(ctx: Context, order_id: str) -> dict[str, Any]:
    order = own_order(ctx, order_id)
    return {
        "order_status": order.status,
        "order_total": order.total,
        "already_refunded": order.refunded,
        "account_age_days": shopper(order.customer_id).account_age_days,
    }


def can_refund(
    ctx: Context, order_id: str, amount: Decimal, skus: list[str], payment_id: str
) -> dict[str, Any]:
    order = own_order(ctx, order_id)
    own_card(ctx, payment_id)
    if amount > order.refundable:
        raise ToolError(f"Only ${order.refundable} of order {order_id} is left to refund.")
    if strangers := set(skus) - {item.sku for item in order.items}:
        raise ToolError(f"Order {order_id} does not contain {min(strangers)}.")
    return order_facts(ctx, order_id)


def is_undelivered(ctx: Context, order_id: str) -> dict[str, Any]:
    status = own_order(ctx, order_id).status
    if status in ("delivered", "cancelled"):
        raise ToolError(f"Order {order_id} is already {status}.")
    return order_facts(ctx, order_id)


def refund_preview(order_id: str, amount: Decimal) -> str:
    order = orders.get(order_id)
    after = order.refundable - amount
    return f"What is paid on this order goes from ${order.refundable} to ${after}."


def address_preview(order_id: str, address: Address) -> str:
    old = orders.get(order_id).address
    return f"It goes to {address.street}, {address.city} instead of {old.street}, {old.city}."


def account_facts(ctx: Context) -> dict[str, Any]:
    account = shopper(customer_id(ctx))
    return {
        "account_age_days": account.account_age_days,
        "earlier_coupons": len(account.coupons),
        "earlier_password_resets": account.password_resets,
    }


@tool(effect="read")
def list_orders(ctx: Context) -> list[Order]:
    """List the customer's orders."""
    return [orders.get(order_id) for order_id in shopper(customer_id(ctx)).order_ids]


@tool(effect="read")
def list_payment_methods(ctx: Context) -> list[PaymentMethod]:
    """List the customer's cards."""
    return payment_methods(customer_id(ctx))


@tool(effect="read")
def search_help(topic: Literal["returns", "delivery", "warranty"]) -> str:
    """Read the shop's terms."""
    return HELP[topic]


@tool(effect="idempotent", summary="Return label for order {order_id}", check=order_facts)
def create_return_label(order_id: str) -> str:
    """Email the customer a prepaid return label."""
    return f"Return label RL-{order_id} is in your inbox."


@tool(
    summary="Refund ${amount:,.2f} on order {order_id}",
    check=can_refund,
    preview=refund_preview,
    locked=["order_id"],
)
def issue_refund(
    ctx: Context,
    order_id: str,
    skus: list[str],
    amount: Money,
    payment_id: str,
    reason: Literal["damaged_on_arrival", "not_as_described", "never_arrived", "changed_mind"],
    note: str = "",
) -> str:
    """Send money back to the customer.

    Args:
        skus: The items that are being refunded.
        amount: In dollars.
        payment_id: The card that gets the money.
        note: Shown on the customer's receipt.
    """
    with orders.changing(order_id) as order:
        if amount > order.refundable:  # another refund may have run since the check
            raise ToolError(f"Only ${order.refundable} of order {order_id} is left to refund.")
        order.refunded += amount
    return f"${amount} is on its way back to your {own_card(ctx, payment_id)}."


@tool(summary="Cancel order {order_id}", check=is_undelivered, locked=["order_id"])
def cancel_order(order_id: str, restock: bool = True) -> str:
    """Cancel an order that has not arrived, and return its payment."""
    with orders.changing(order_id) as order:
        order.status, order.refunded = "cancelled", order.total
    return f"Order {order_id} is cancelled, and ${order.total} is on its way back to you."


@tool(
    effect="idempotent",
    summary="Ship order {order_id} to a new address",
    check=is_undelivered,
    preview=address_preview,
    locked=["order_id"],
)
def change_address(order_id: str, address: Address) -> str:
    """Send an order that has not arrived to another address."""
    with orders.changing(order_id) as order:
        order.address = address
    return f"Order {order_id} now goes to {address.street}, {address.city}."


@tool(summary="Send a replacement for order {order_id}", check=order_facts, locked=["order_id"])
def send_replacement(order_id: str, express: bool = False) -> str:
    """Have the warehouse send the order again."""
    with orders.changing(order_id) as order:
        if order.replaced:
            raise ToolError(f"A replacement for order {order_id} has already been sent.")
        order.replaced = True
    if order_id.endswith("13"):  # so that the demo can show an unknown outcome
        raise TimeoutError("The warehouse took the request, but never answered.")
    return f"A replacement arrives in {'1 day' if express else '2 to 4 days'}."


@tool(summary="Give a ${amount} coupon", check=account_facts)
def issue_coupon(ctx: Context, amount: Money, reason: str) -> str:
    """Give the customer money off their next order."""
    with shoppers.changing(customer_id(ctx)) as account:
        account.coupons.append(amount)
    return f"A ${amount} coupon for your next order is in your account."


@tool(summary="Reset the customer's password", check=account_facts, secret=["temporary_password"])
def reset_password(ctx: Context, temporary_password: str, sign_out_everywhere: bool = True) -> str:
    """Set a temporary password, and text it to the customer's phone."""
    with shoppers.changing(customer_id(ctx)) as account:
        account.password_resets += 1
    return "A temporary password is on its way to your phone."
