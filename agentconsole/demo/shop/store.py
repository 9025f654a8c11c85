"""The invented shop's orders. A customer whom it has not met is given three."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field

from agentconsole.demo.records import Records


class Item(BaseModel):
    name: str
    sku: str
    quantity: int = Field(1, ge=1)
    price: Decimal = Field(ge=0, decimal_places=2)


class Address(BaseModel):
    street: str = Field(min_length=3)
    city: str = Field(min_length=2)
    postcode: str = ""


class PaymentMethod(BaseModel):
    id: str
    brand: str
    last_four: str
    expires: str


class Order(BaseModel):
    id: str
    customer_id: str
    status: Literal["processing", "shipped", "delivered", "cancelled"]
    placed: date
    items: list[Item]
    address: Address
    payment_id: str = ""
    refunded: Decimal = Decimal("0.00")
    replaced: bool = False

    @property
    def total(self) -> Decimal:
        return sum((item.price * item.quantity for item in self.items), Decimal("0.00"))

    @property
    def refundable(self) -> Decimal:
        return self.total - self.refunded


class Shopper(BaseModel):
    account_age_days: int
    order_ids: list[str]
    coupons: list[Decimal] = []
    password_resets: int = 0


orders = Records("order", Order)
shoppers = Records("customer", Shopper)

CATALOGUE = {
    item.sku: item
    for item in (
        Item(name="Aurora X2 phone, 128 GB", sku="AX2-128", price=Decimal("440.00")),
        Item(name="Leather case, forest green", sku="CASE-07", price=Decimal("40.00")),
        Item(name="Meridian 14 laptop", sku="MER-14", price=Decimal("1249.00")),
        Item(name="Drift wireless headphones", sku="DRF-01", price=Decimal("129.00")),
        Item(name="Braided cable, 2 m", sku="CBL-02", price=Decimal("14.50")),
        Item(name="Pebble speaker", sku="PBL-03", price=Decimal("79.00")),
        Item(name="Travel charger, 65 W", sku="CHG-65", price=Decimal("32.00")),
        Item(name="Slate keyboard", sku="SLT-75", price=Decimal("96.00")),
    )
}

_HOME = Address(street="12 Alder Row", city="Exampleton", postcode="10115")


def shopper(customer_id: str) -> Shopper:
    if known := shoppers.find(customer_id):
        return known
    return open_account(customer_id, ["AX2-128", "CASE-07"])


def payment_methods(customer_id: str) -> list[PaymentMethod]:
    """Return a customer's two cards. The first one paid for the orders."""
    dice, year = random.Random(f"cards of {customer_id}"), datetime.now(UTC).year
    return [
        PaymentMethod(
            id=f"pm_{dice.randrange(1_000_000, 10_000_000)}",
            brand=brand,
            last_four=str(dice.randrange(1000, 10_000)),
            expires=f"{year + years_left}-{dice.randint(1, 12):02}",
        )
        for brand, years_left in (("Visa", 1), ("Mastercard", 3))
    ]


def open_account(customer_id: str, delivered: list[str], first_number: int = 0) -> Shopper:
    """Add a customer with three orders: the `delivered` SKUs, one shipped and one not packed."""
    dice = random.Random(customer_id)
    number = first_number or dice.randrange(11_000, 99_000)
    others = dice.sample([sku for sku in CATALOGUE if sku not in [*delivered, "MER-14"]], 2)
    order_ids, same = [], {"address": _HOME, "payment_id": payment_methods(customer_id)[0].id}
    for status, days_ago, skus in (
        ("delivered", 6, delivered),
        ("shipped", 2, others[:1]),
        ("processing", 0, others[1:]),
    ):
        placed = datetime.now(UTC).date() - timedelta(days_ago)
        items = [CATALOGUE[sku] for sku in skus]
        fields = {"customer_id": customer_id, "status": status, "placed": placed, "items": items}
        while not orders.add(str(number), Order(id=str(number), **same, **fields)):
            number += 1
        order_ids.append(str(number))
        number += dice.randrange(9, 40)
    shoppers.add(customer_id, Shopper(account_age_days=dice.randint(40, 900), order_ids=order_ids))
    return shoppers.get(customer_id)
