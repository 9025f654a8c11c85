"""Plays the model's part, so that the demo needs no key."""

from decimal import Decimal

from agentconsole.demo.turns import ScriptedTurn
from agentconsole.providers import ModelRequest, call
from agentconsole.providers.scripted import Entry


def respond(request: ModelRequest) -> Entry:
    turn = ScriptedTurn(request)
    if "send_report" in turn.results:
        if turn.failed("send_report"):
            return "I can't send the report for now. Please call us, to confirm that it is you."
        return turn.sentence("send_report")
    if not turn.find("report|portfolio|invest|holding|statement|yes"):
        return "I prepare investment reports. Would you like one on your portfolio?"
    if "get_portfolio" not in turn.results:
        return ["I'll gather your holdings.", call("get_portfolio")]
    holdings = {name: Decimal(value) for name, value in turn.data("get_portfolio").items()}
    total = sum(holdings.values())
    lines = [f"{name}: ${value:,} ({value / total:.0%})" for name, value in holdings.items()]
    report = "\n".join([f"Your portfolio is worth ${total:,}.", *lines])
    return ["The report is ready.", call("send_report", title="Investment report", report=report)]
