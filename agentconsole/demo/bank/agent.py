"""An agent prepares an investment report. After an unusual sign-in, a risk officer must release it.

The check gives the rules their facts; `policy.toml` decides who is asked.
"""

from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from agentconsole import Agent, Context, Table, tool
from agentconsole.demo.bank.script import respond
from agentconsole.demo.records import Records
from agentconsole.providers import ScriptedModel


class SignIn(BaseModel):
    when: str
    country: str
    device: str


class Account(BaseModel):
    holdings: dict[str, Decimal]
    sign_ins: list[SignIn]  # oldest first
    reports_sent: list[str] = []


accounts = Records("bank account", Account)


def open_account(customer_id: str, *, country: str, device: str, scale: int = 1) -> None:
    """Invent a client whose latest sign-in is from this country and device."""
    usual = [SignIn(when=f"{n} days ago", country="Sweden", device="Own laptop") for n in (9, 2)]
    funds = {"World equity fund": 48_200, "Government bonds": 21_500, "Cash": 6_300}
    holdings = {name: Decimal(value * scale) for name, value in funds.items()}
    latest = SignIn(when="This session", country=country, device=device)
    accounts.add(customer_id, Account(holdings=holdings, sign_ins=[*usual, latest]))


def account_key(ctx: Context) -> str:
    key = ctx.customer.id if ctx.customer else ctx.session_id
    open_account(key, country="Portugal", device="Unknown phone")  # if this is a new visitor
    return key


def sign_in_risk(ctx: Context) -> dict[str, Any]:
    *earlier, latest = accounts.get(account_key(ctx)).sign_ins
    return {
        "sign_in_country": latest.country,
        "new_country": latest.country not in {each.country for each in earlier},
        "new_device": latest.device not in {each.device for each in earlier},
    }


def for_the_officer(ctx: Context) -> Table:
    sign_ins = accounts.get(account_key(ctx)).sign_ins
    return Table([each.model_dump() for each in reversed(sign_ins)], "Recent sign-ins")


@tool(effect="read")
def get_portfolio(ctx: Context) -> dict[str, Decimal]:
    """The value of each of the client's holdings, in dollars."""
    return accounts.get(account_key(ctx)).holdings


@tool(summary="Send “{title}” to the client", check=sign_in_risk, evidence=for_the_officer)
def send_report(ctx: Context, title: str, report: str) -> str:
    """Send a report to the device that the client is signed in on."""
    with accounts.changing(account_key(ctx)) as account:
        account.reports_sent.append(f"{title}\n\n{report}")
    return f"“{title}” is in your documents."


reporter = Agent(
    name="bank-reports",
    description="Prepares a client's investment report. An unusual sign-in holds it back.",
    model=ScriptedModel(respond),
    instructions="Read the client's portfolio, write a short report on it, and send it.",
    tools=[get_portfolio, send_report],
)
