from agentconsole import Agent, ask_operator, hand_over
from agentconsole.demo.shop import second_opinion, tools
from agentconsole.demo.shop.script import respond
from agentconsole.providers import ScriptedModel

support = Agent(
    name="shop-support",
    description="Answers a shop's customers: refunds, cancellations, addresses and coupons.",
    model=ScriptedModel(respond),
    instructions=(
        "You answer the customers of an electronics shop. Look up their orders before you act, "
        "and be brief. Hand the conversation over if they ask for a person."
    ),
    tools=[
        tools.list_orders,
        tools.list_payment_methods,
        tools.search_help,
        tools.create_return_label,
        tools.issue_refund,
        tools.cancel_order,
        tools.change_address,
        tools.send_replacement,
        tools.issue_coupon,
        tools.reset_password,
        ask_operator,
        hand_over,
    ],
    max_steps=12,
    second_opinion=ScriptedModel(second_opinion.respond, name=second_opinion.NAME),
)
