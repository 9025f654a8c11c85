from interventions.policy.cases import Case
from interventions.policy.terms import Terms

CASE = Case(
    agent="shop",
    tool="refund",
    args={"amount": 1249, "pin": "42", "region": "EU"},
    facts={"order": {"total": 2000}},
)
OVER_THE_LIMIT = (
    "Approving this needs the approver's refund limit to be at least 1249 (the amount). "
    "olga's refund limit is 500."
)
REASONS = {
    "args.amount <= person.refund_limit": OVER_THE_LIMIT,
    "person.refund_limit>=args.amount && person.role == 'operator'": OVER_THE_LIMIT,
    "facts.order.total < person.refund_limit || person.role == 'admin'": (
        "Approving this needs the approver's refund limit to be more than 2000 (the order total), "
        "or the approver's role to be “admin”. olga's refund limit is 500. olga's role is operator."
    ),
    "args.region in person.regions": (
        "Approving this needs the approver's regions to include EU (the region). "
        "olga's regions are US, UK."
    ),
    "person.level >= 3": (
        "Approving this needs the approver's level to be at least 3. olga has no level."
    ),
    "args.amount * 2 <= person.refund_limit": (
        "olga does not meet the rule's condition on who may approve this. "
        "The amount is 1249. olga's refund limit is 500."
    ),
    "facts.owed <= person.refund_limit": (
        "The rule's condition on who may approve this could not be checked: there is no 'owed'. "
        "The call has no owed. olga's refund limit is 500."
    ),
    "args.pin == person.role": (
        "Approving this needs the approver's role to be •••••• (the pin). olga's role is operator."
    ),
}


def test_a_condition_that_bars_a_person_is_said_in_words_with_its_values(console):
    olga = console.person(
        "olga", "operator", attributes={"refund_limit": 500, "regions": ["US", "UK"]}
    )
    said = {
        source: Terms(code="", reason="", approvers=(source,)).unmet_condition(CASE, olga, ["pin"])
        for source in REASONS
    }
    assert said == REASONS
