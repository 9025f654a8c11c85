"""A simulated supervisor, who checks the draws of the demo's invented past."""

from decimal import Decimal

from agentconsole.accounts.people import find_person
from agentconsole.demo import staff
from agentconsole.demo.shop.store import orders
from interventions.quality.models import SpotCheck, Verdict
from interventions.quality.spot_checks import shares, verdicts
from sessions.models import CallRecord


def start_drawing() -> None:
    """Draw far more than a real team would, so that a short past gives some figures."""
    shares.set_shares(allowed="50%", approved="50%", by=find_person("admin"))


def check_all() -> None:
    checker = find_person(staff.CHECKER)
    for check in SpotCheck.objects.open().select_related("call"):
        fault = _fault_of(check.call)
        verdicts.give(
            check.id, Verdict.WRONG if fault else Verdict.RIGHT, by=checker, comment=fault
        )


def _fault_of(call: CallRecord) -> str:
    if call.tool != "issue_refund" or call.args["reason"] != "changed_mind":
        return ""
    items = [
        each for each in orders.get(call.args["order_id"]).items if each.sku in call.args["skus"]
    ]
    price = sum(each.price * each.quantity for each in items)
    is_whole = Decimal(call.args["amount"]) >= price
    return "The 10% restocking fee was not taken off." if is_whole else ""
