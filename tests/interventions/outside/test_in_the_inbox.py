from decimal import Decimal
from typing import Literal

import pytest
from playwright.sync_api import expect

from agentconsole.client import Message, Review, conversation
from agentconsole.runtime.loops import in_thread

pytestmark = pytest.mark.slow


def test_a_guarded_function_runs_what_was_typed_into_its_form(bot, open_page):
    @bot.client.guard("support", Review(summary="Credit ${amount}"))
    def credit(amount: Decimal, to: Literal["card", "wallet"] = "card") -> tuple:
        return amount, to

    def agent():
        with conversation("ticket", messages=[Message("user", "It arrived broken.")]):
            return credit(Decimal("480.10"))

    credited = in_thread(agent)
    (request,) = bot.waiting()
    page = open_page(bot.stack.url, f"/inbox/{request.id}", cookie=bot.stack.cookie("olga"))
    expect(page.get_by_role("heading", name="Credit $480.10")).to_be_visible()
    expect(page.locator("#said").get_by_text("It arrived broken.")).to_be_visible()

    page.get_by_role("button", name="Modify E").click()
    page.get_by_label("amount").fill("1,200.50")
    page.locator("select:visible").select_option(label="wallet")
    page.keyboard.press("Control+Enter")

    assert credited.result(60) == (Decimal("1200.50"), "wallet")
