"""Drawing, flagging and verdicts, through the API and the pages."""

import pytest

from agentconsole.audit.models import Details
from agentconsole.audit.verification import verify
from agentconsole.core.problems import Conflict
from interventions.quality.models import SpotCheck
from interventions.quality.spot_checks import shares, verdicts
from interventions.retention import erasure, expiry
from sessions import actions


def listed(visitors, status="open"):
    return visitors.program("supervisor").get("spot-checks", status=status).json()["items"]


def mark(visitors, check_id, verdict, by="supervisor", **more):
    route = f"spot-checks/{check_id}/verdict"
    return visitors.program(by).post(route, {"verdict": verdict, **more})


def flag(visitors, session, by="operator", **more):
    body = {"session": str(session.id), "call_id": session.calls.get().call_id, **more}
    return visitors.program(by).post("spot-checks", body)


def test_a_drawn_write_runs_at_once_and_takes_one_verdict(queue, drawn, visitors):
    check = drawn("20")
    queue.call("find_order", order_id="7")
    assert queue.paid == [20]
    (item,) = listed(visitors)
    assert (item["session"], item["tool"], item["rule"], item["args"]["amount"]) == (
        *(str(check.call.session_id), "refund", "small", "20"),
    )
    assert mark(visitors, check.id, "wrong", by="operator").status_code == 403
    assert mark(visitors, check.id, "maybe").status_code == 422
    assert mark(visitors, check.id, "wrong", comment="Too much").status_code == 200
    late = mark(visitors, check.id, "right", by="admin")
    assert (late.status_code, late.json()["checked_by"]) == (409, "supervisor")
    assert listed(visitors) == []
    assert [each["comment"] for each in listed(visitors, "wrong")] == ["Too much"]
    assert [each["actor"] for each in queue.audit("spot_check.wrong")] == ["supervisor"]

    route = f"spot-checks/{check.id}/verdict"
    assert visitors.program("supervisor2").delete(route).status_code == 403
    assert visitors.program("supervisor").delete(route).json()["status"] == "open"


def test_of_two_verdicts_at_once_one_counts(queue, drawn, console):
    check, people = drawn(), [console.person("supervisor"), console.person("admin")]
    results = queue.at_once(
        *(lambda by=by: verdicts.give(check.id, "right", by=by) for by in people)
    )
    assert sorted(isinstance(each, Conflict) for each in results) == [False, True]
    assert len(queue.audit("spot_check.right")) == 1


def test_a_rules_own_share_replaces_the_default(queue, console, visitors):
    queue.rules(
        {"name": "never", "then": "allow", "when": "args.amount == 1", "spot_check": "0%"},
        {"name": "usual", "then": "allow", "when": "args.amount == 2"},
        {"name": "asks", "when": "args.amount == 3", "spot_check": "100%"},
    )
    queue.refund(2)
    assert listed(visitors) == []
    admin = visitors.program("admin")
    assert admin.put("spot-checks/shares", {"allowed": "5", "approved": "0%"}).status_code == 422
    assert (
        admin.put("spot-checks/shares", {"allowed": "100 %", "approved": "0%"}).status_code == 200
    )
    queue.refund(1), queue.refund(2)
    console.decide(queue.request(3)), console.decide(queue.request(4))
    console.decide(queue.request(3), "reject")
    found = [(each["basis"], each["rule"]) for each in listed(visitors)]
    assert found == [("rule", "usual"), ("approval", "asks")]


def test_nobody_checks_a_call_that_they_had_a_part_in(queue, console, visitors):
    shares.set_shares(allowed="100%", approved="100%", by=console.person("admin"))
    queue.rules({"approvals": 2})
    request = queue.request(500)
    console.decide(request, "modify", args=request.args | {"amount": "400"}, by="supervisor")
    console.decide(request, revision=2, by="admin")
    granted = console.request(queue.call("charge", card="4111", amount=5))
    console.decide(granted, grant=True, by="supervisor")
    queue.call("charge", session=granted.session, card="4111", amount=4)

    items = listed(visitors)
    assert [each["basis"] for each in items] == ["approval", "approval", "grant"]
    assert items[0]["args"]["amount"] == "400"
    assert "4111" not in str(items)
    assert mark(visitors, items[0]["id"], "right", by="admin").status_code == 403
    for each in items:
        assert mark(visitors, each["id"], "right").status_code == 403
        page = visitors.browser("supervisor").get(f"/spot-checks/{each['id']}").text
        assert "someone else must check it" in page
        assert mark(visitors, each["id"], "right", by="supervisor2").status_code == 200


def test_an_outside_agents_call_is_drawn_when_it_starts(queue, visitors):
    queue.rules({"agent": "far", "outside": True, "then": "allow", "spot_check": "100%"})
    service = visitors.program("service")
    body = {"agent": "far", "conversation": "c", "key": "k", "tool": "refund", "args": {"n": 1}}
    sent = service.post("interrupts", body | {"preview": "One is paid back."}).json()
    assert service.post(f"interrupts/{sent['id']}/start", {}).status_code == 200
    (item,) = listed(visitors)
    assert "One is paid back." in visitors.browser("admin").get(f"/spot-checks/{item['id']}").text


def test_the_panel_shows_the_call_as_it_stood(queue, drawn, visitors):
    check = drawn("20")
    queue.call("find_order", session=check.call.session, order_id="said-afterwards")
    page = visitors.browser("supervisor").get(f"/spot-checks/{check.id}").text
    assert "Refund $20 on order 7" in page
    assert "0.02" in page  # the fact from its check
    assert "said-afterwards" not in page
    assert "Refunded 20" not in page


def test_a_flag_puts_a_past_call_on_the_list_but_not_in_the_rates(queue, console, visitors):
    queue.rules({"name": "small", "then": "allow", "max_error": "0%"})
    session = queue.refund()
    flagged = flag(visitors, session, comment="Odd").json()
    assert (flagged["drawn"], flagged["flag"]["by"], flagged["rule"]) == (
        False,
        "operator",
        "small",
    )
    assert flag(visitors, session, by="operator2").status_code == 409
    assert visitors.program("operator").get(f"spot-checks/{flagged['id']}").status_code == 200
    assert visitors.program("operator2").get(f"spot-checks/{flagged['id']}").status_code == 404

    mark(visitors, flagged["id"], "right")
    assert flag(visitors, session, by="operator2").json()["status"] == "open"
    mark(visitors, flagged["id"], "wrong")
    rates = visitors.program("supervisor").get("insights/error-rates").json()
    assert (rates["rules"], rates["flags"]["wrong"]) == ([], 1)
    assert console.requests(queue.refund()) == []


def test_a_second_flag_does_not_drop_its_comment_in_silence(queue, console, visitors):
    console.decide(request := queue.request())
    browser = visitors.browser("operator")
    path = f"/spot-checks/flag/{request.session_id}/{request.call_id}"
    for _ in range(2):  # a double click
        assert browser.post(path, {"comment": "Too\r\nmuch. "}).status_code == 302
    again = browser.post(path, {"comment": "And paid twice."})
    assert again.status_code == 409
    assert "this comment was not saved" in again.text
    assert "And paid twice.</textarea>" in again.text


def test_a_flag_in_a_fork_is_about_the_original_call(queue, console, visitors):
    console.decide(request := queue.request())
    fork = console.settle(actions.fork(request.session_id, by=console.person("admin")))
    browser, path = visitors.browser("operator"), f"/spot-checks/flag/{fork.id}/{request.call_id}"
    assert path in browser.get(f"/sessions/{fork.id}").text
    assert [browser.post(path).status_code for _ in range(2)] == [302, 302]  # a double click
    assert browser.post(f"/spot-checks/flag/{fork.id}/nothing").status_code == 404
    (item,) = listed(visitors)
    assert (item["session"], item["decided_by"]) == (str(request.session_id), ["operator"])


@pytest.mark.parametrize("how", ["erasure", "retention"])
def test_erasure_and_retention_take_the_checks_and_their_words(how, drawn, console, visitors):
    check, admin = drawn(customer="maya"), console.person("admin")
    flag(visitors, check.call.session, comment="private words")
    mark(visitors, check.id, "wrong", comment="private words")
    if how == "erasure":
        erasure.erase_customer("maya", by=admin)
    else:
        expiry.set_schedule(1, includes_audit=True, by=admin)
        console.advance(2 * 86_400)
    assert not SpotCheck.objects.exists()
    assert not any("private words" in str(each.data) for each in Details.objects.all())
    assert not verify().fault
