"""Invented customers, and what they come for."""

import itertools
import random
from typing import Any

from django.urls import reverse

from agentconsole import Customer
from agentconsole.accounts.people import find_person
from agentconsole.demo import staff
from agentconsole.demo.bank import agent as bank
from agentconsole.demo.credit import agent as credit
from agentconsole.demo.shop import store
from sessions import actions
from sessions.models import Session

_FIRST_NAMES = ("Ada", "Bruno", "Chen", "Dara", "Elif", "Femi", "Hana", "Ivo", "Noor", "Tomas")
_LAST_NAMES = ("Okoro", "Reyl", "Nandan", "Werther", "Sato", "Varga", "Moreau", "Quill", "Ferro")
_STREETS = ("Harbour Lane", "Mill Street", "Orchard Way", "Station Road")
_SHOP_MESSAGES = {
    "Where is my order?": 3,
    "Please cancel the order I placed today.": 1,
    "I have moved. Please change the address to {number} {street}, Exampleton.": 5,
    "It arrived cracked. I would like a refund.": 4,
    "I don't need it after all. Can I have my money back?": 2,
    "My parcel was late. Could I have a ${coupon} coupon?": 5,
    "It doesn't turn on. Please replace it.": 1,
    "How long is the warranty?": 1,
}
_STRIKE_MESSAGES = (
    "The courier strike made my parcel late. Can I have a ${} coupon?",
    "Three days late now! A ${} voucher would help.",
    "I hear you give ${} coupons for the delay.",
    "My gift came too late. I think ${} is fair compensation.",
)
_PATIENT_MESSAGES = {
    "Is my dose still 20 mg a day?": 4,
    "Can I go up to 40 mg?": 1,
    "I have had a sore throat since yesterday.": 3,
    "I keep feeling dizzy in the morning.": 2,
}


class Visits:
    """Each method opens an account for a new customer, and starts their session."""

    def __init__(self, url: str, dice: random.Random, *, simulated: bool) -> None:
        self._url = url
        self._dice = dice
        self._metadata = {"reviewers": "simulated"} if simulated else {}
        self._numbers = itertools.count(Session.objects.count() + 1001)
        self._website = find_person(staff.WEBSITE)

    def shop(self, message: str, name: str = "", *, skus: str = "", order: int = 0) -> Session:
        customer = self._customer("shop", name)
        bought = skus.split() or self._dice.sample(list(store.CATALOGUE), 1)
        store.open_account(customer.id, bought, order)
        record = self._url + reverse("demo-customer", args=[customer.id])
        return self._start("shop-support", message, Customer(customer.id, customer.name, record))

    def reply(self, session: Session, message: str) -> None:
        actions.send_message(session.id, message, by=self._website)

    def bank(self, name: str = "", *, unusual: bool) -> Session:
        customer = self._customer("bank", name)
        country, device = ("Portugal", "Unknown phone") if unusual else ("Sweden", "Own laptop")
        bank.open_account(customer.id, country=country, device=device)
        return self._start("bank-reports", "Please send me a report on my portfolio.", customer)

    def credit(self, name: str = "", **differences: Any) -> Session:
        customer = self._customer("credit", name)
        application = credit.EXAMPLE.model_copy(update=differences)
        credit.applications.add(customer.id, application)
        message = f"I would like a credit line of ${application.requested_limit:,}."
        return self._start("credit-review", message, customer)

    def screen(self, serial: int) -> Session:
        return self._start("screen-inspection", f"Screen {serial} is under the camera.", None)

    def clinic(self, message: str, name: str = "") -> Session:
        return self._start("clinic-triage", message, self._customer("clinic", name))

    def storm(self, size: int = 14) -> None:
        """Start a storm: after a courier's strike, all ask for a coupon, and one for too much."""
        for place in range(size):
            amount = 90 if place == size - 4 else self._dice.choice([10, 15, 15])
            self.shop(self._dice.choice(_STRIKE_MESSAGES).format(amount))

    def anyone(self) -> Session:
        dice = self._dice
        match dice.choices(["shop", "bank", "credit", "screen", "clinic"], [12, 2, 2, 1, 2])[0]:
            case "bank":
                return self.bank(unusual=dice.random() < 0.35)
            case "credit":
                return self.credit(
                    requested_limit=dice.randrange(2_000, 15_000, 500),
                    late_payments=dice.randrange(5),
                    linked_risky_account=dice.random() < 0.15,
                    **({"income_document": "N3t p@y: $#,2~0"} if dice.random() < 0.15 else {}),
                )
            case "screen":
                return self.screen(dice.randrange(1000, 7000))
            case "clinic":
                return self.clinic(self._pick(_PATIENT_MESSAGES))
        message = self._pick(_SHOP_MESSAGES).format(
            number=dice.randrange(1, 90),
            street=dice.choice(_STREETS),
            coupon=dice.choice([5, 10, 10, 15, 20, 40, 60, 150]),
        )
        return self.shop(message)

    def _pick(self, weighted: dict[str, int]) -> str:
        return self._dice.choices(list(weighted), list(weighted.values()))[0]

    def _customer(self, firm: str, name: str) -> Customer:
        invented = f"{self._dice.choice(_FIRST_NAMES)} {self._dice.choice(_LAST_NAMES)}"
        return Customer(f"{firm}-{next(self._numbers)}", name or invented)

    def _start(self, agent: str, message: str, customer: Customer | None) -> Session:
        metadata = {"channel": "web chat" if customer else "factory line"} | self._metadata
        return actions.start_session(
            agent, message, by=self._website, customer=customer, metadata=metadata
        )
