"""What shadow rules would have done, beside what people did."""

from urllib.parse import parse_qsl

import pytest

from interventions.insights.figures import shadows

LARGER = {"name": "larger", "when": "args.amount <= 200", "then": "allow", "shadow": True}
SMALL = {"name": "small", "when": "args.amount < 5", "then": "allow"}


@pytest.fixture
def admin(api_as):
    return api_as("admin")


def figures(rows):
    return {row["rule"]: {k: v for k, v in row.items() if v and type(v) is int} for row in rows}


def reported(admin):
    return figures(admin.get("insights").json()["shadow_rules"])


def test_the_report_and_a_trial_count_what_became_of_each_match(console, queue, admin, client):
    broken = LARGER | {"name": "broken", "when": "facts.missing"}
    queue.rules(LARGER, SMALL, broken, {"when": "args.amount == 13", "then": "deny"})
    approved, modified, rejected, _ = queue.requests(4)
    console.decide(approved)
    console.decide(modified, "modify", args=modified.args | {"amount": "900"})
    console.decide(rejected, "reject")
    for amount in (1, 13, 900):
        queue.refund(amount)

    outcomes = ("approved", "modified", "rejected", "undecided", "unasked", "denied", "overruled")
    expected = {"larger": {"matched": 6} | dict.fromkeys(outcomes, 1), "broken": {"unchecked": 7}}
    assert reported(admin) == expected
    tried = admin.post("insights/trial", {"rules": admin.get("policy").json()["rules"]}).json()
    assert figures(tried["shadow_rules"]) == expected

    link = dict(parse_qsl(admin.get("insights").json()["shadow_rules"][0]["cases"]))
    [case] = admin.get("insights/cases", **link, outcome="rejected").json()["items"]
    assert case["id"] == str(rejected.id)
    client.force_login(admin.person.user)
    assert "It could not be checked on 7 more." in client.get("/insights").text


def test_only_a_change_to_the_rule_itself_starts_its_count_again(queue, admin):
    queue.rules(LARGER)
    queue.refund()
    queue.rules(LARGER, SMALL)
    assert reported(admin)["larger"]["matched"] == 1
    queue.rules(LARGER | {"when": "args.amount <= 20"}, SMALL)
    assert reported(admin) == {"larger": {}}


@pytest.mark.parametrize(
    "cap", [{"limit": "2 per 24h"}, {"budget": {"sum": "args.amount", "max": 100, "per": "24h"}}]
)
def test_a_shadow_rule_keeps_to_its_cap_and_goes_live_with_it_used(console, queue, admin, cap):
    queue.rules(LARGER | cap)
    for _ in range(3):
        console.decide(queue.request(customer="ann"))
    assert reported(admin) == {"larger": {"matched": 2, "approved": 2}}
    tried = admin.post("insights/trial", {"rules": admin.get("policy").json()["rules"]}).json()
    assert figures(tried["shadow_rules"]) == reported(admin)
    queue.rules(LARGER | cap | {"shadow": False})
    assert queue.request(customer="ann").code.endswith("_reached")


def test_calls_that_only_mention_a_shadow_crowd_out_no_match(queue, admin, monkeypatch):
    monkeypatch.setattr(shadows, "MAX_ENTRIES", 2)
    queue.rules(LARGER)
    queue.refund()
    for _ in range(2):
        queue.call("refund", order_id="eye shadow", amount=900)
    assert reported(admin)["larger"]["matched"] == 1


def test_a_read_that_a_shadow_rule_would_deny_is_reported(queue, admin):
    secret = {"tool": "find_order", "when": "args.order_id == 'X'", "then": "deny"}
    queue.rules(LARGER | secret)
    for order in ("X", "7"):
        queue.call("find_order", order_id=order)
    assert reported(admin) == {"larger": {"matched": 1, "unasked": 1}}
    assert len(queue.audit("call.allowed")) == 1
