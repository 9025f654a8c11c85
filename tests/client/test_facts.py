from decimal import Decimal

from agentconsole.client import Review


def test_a_decimal_fact_reaches_the_console_as_a_number(bot, meanwhile):
    @bot.client.guard("support", review=Review(facts=lambda _: {"total": Decimal("480.00")}))
    def refund(order_id: str) -> None: ...

    call = meanwhile(refund, "A")
    (request,) = bot.waiting()
    stored = bot.stack.api("ada").get(f"interrupts/{request.id}").json()
    bot.decide(request, "approve")
    call.result(60)

    assert stored["facts"] == {"total": 480}
