"""Simulated reviewers. They have habits, so that the insights have something to find."""

import random
from decimal import Decimal
from typing import Any

from agentconsole.accounts.people import find_person
from agentconsole.demo import staff
from interventions import authority
from interventions.as_seen import Screen
from interventions.models import Interrupt, Kind
from interventions.requests import decisions
from sessions import actions

_LARGEST_USUAL_COUPON = 20

Choice = tuple[str, dict[str, Any]]


def review(request: Interrupt, dice: random.Random) -> bool:
    """Have a simulated reviewer decide a request. Return False if none of them may."""
    action, details = _choose(request, dice)
    reviewers = [find_person(name) for name in staff.SIMULATED]
    fit = [each for each in reviewers if not authority.objection(each, request, action)]
    if not fit:
        return False
    by = dice.choice([each for each in fit if "doctor" not in each.skills] or fit)
    screen = Screen(seconds=random.Random(request.summary).lognormvariate(2.5, 0.9))
    decisions.decide(request.id, action, by=by, revision=request.revision, screen=screen, **details)
    if isinstance(answer := details.get("value"), dict) and answer["decision"] == "more_documents":
        website = find_person(staff.WEBSITE)
        actions.deliver_callback(
            request.session_id, "income_document", "Net pay: $6,400", by=website
        )
    return True


def approve(request: Interrupt) -> None:
    decisions.decide(request.id, "approve", by=find_person("simulated-reviewer-1"))


def _choose(request: Interrupt, dice: random.Random) -> Choice:
    if request.kind == Kind.QUESTION:
        return "answer", {"value": _answer(request, dice)}
    if request.kind == Kind.UNKNOWN_OUTCOME:
        return "answer", {"value": "The warehouse confirms that the replacement has left."}
    args, luck = request.args or {}, dice.random()
    match request.tool:
        case _ if request.approvers:
            pass
        case "issue_coupon" if Decimal(args["amount"]) > _LARGEST_USUAL_COUPON:
            if luck < 0.4:
                return "reject", {"comment": "Too much for a late parcel."}
            lower = args | {"amount": f"{_LARGEST_USUAL_COUPON}.00"}
            return "modify", {"args": lower, "comment": "Our usual limit."}
        case "issue_refund" if args["reason"] == "changed_mind" and luck < 0.5:
            less = args | {"amount": f"{Decimal(args['amount']) * Decimal('0.9'):.2f}"}
            return "modify", {"args": less, "comment": "Less the 10% restocking fee."}
        case "issue_refund" if luck > 0.9:
            return "reject", {"comment": "We need a photo of the damage first."}
        case "send_report" if luck < 0.4:
            return "reject", {"comment": "The client did not confirm the sign-in."}
    return "approve", {}


def _answer(request: Interrupt, dice: random.Random) -> Any:
    match request.code:
        case "suspected_defect":
            return dice.choice(["scratch", "scratch", "crack", "pass"])
        case "changed_dose":
            return dice.random() < 0.5
        case "unreadable_income":
            return request.default | {"decision": "more_documents"}
        case "linked_risky_account":
            return request.default | {"decision": "decline"}
        case _:
            return {"decision": "approve", "limit": request.default["limit"] // dice.choice([1, 2])}
