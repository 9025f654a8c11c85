"""Rules that read `records`, and rules that warn."""

import pytest

from agentconsole import Agent, tool
from agentconsole.providers import ScriptedModel, call
from interventions.context import loading
from interventions.policy.mistakes import BadRules

REASON = "A saver rate cannot be moved."
SAVER = {"name": "saver", "tool": "move_stay", "when": 'records.stay_id.rate == "saver"'}
WARN = SAVER | {"then": "warn", "reason": REASON}
STAYS = {
    "S-1001": {"rate": "saver", "nights": [1]},
    "S-1002": {"rate": "flexible", "nights": [1]},
    "S-1003": {"rate": "saver", "nights": list(range(9000))},
}


@pytest.fixture
def move(console, queue):
    """Starts a session that looks up some stays, and then moves one."""

    @tool(effect="read")
    def find_stay(stay_id: str) -> dict:
        return {"stay_id": stay_id, **STAYS[stay_id]}

    @tool
    def move_stay(stay_id: str) -> None:
        queue.paid.append(stay_id)

    def move(stay_id, *, looks_up=("S-1001", "S-1002"), at_once=False):
        lookups = [call("find_stay", stay_id=each) for each in looks_up]
        write = call("move_stay", stay_id=stay_id)
        agent.model = ScriptedModel([[write, *lookups], "."] if at_once else [lookups, write, "."])
        return console.start("hotel")

    agent = console.add(Agent(name="hotel", model=ScriptedModel([]), tools=[find_stay, move_stay]))
    return move


def warnings(request):
    return [each.text for each in request.context.checks if each.by]


def test_a_warning_is_on_the_list_to_check_and_in_the_audit_entry(console, queue, move, api_as):
    queue.rules(WARN)
    assert warnings(console.request(move("S-1002"))) == []
    request = console.request(move("S-1001"))
    assert (request.code, request.check_count) == ("needs_approval", 1)
    checks = api_as("operator").get(f"interrupts/{request.id}").json()["checks"]
    shown = [{"code": each["code"], "text": each["text"]} for each in checks]
    console.decide(request)
    assert shown == queue.audit("interrupt.approved")[0]["checks"]
    assert (shown, queue.paid) == ([{"code": "saver", "text": REASON}], ["S-1001"])


def test_a_warning_changes_no_verdict_even_if_it_cannot_be_checked(queue, move):
    queue.rules(WARN, {"tool": "move_stay", "then": "allow"})
    move("S-1001")
    move("S-1001", looks_up=["S-1002"])
    assert queue.paid == ["S-1001"] * 2
    assert [each["warnings"][0]["text"] for each in queue.audit("call.allowed")] == [
        REASON,
        "The rule saver could not be checked: there is no 'stay_id'.",
    ]


def test_a_warning_follows_a_modification_and_a_late_lookup(console, queue, move):
    queue.rules(WARN, {"tool": "move_stay", "approvals": 2})
    request = console.request(move("S-1001", at_once=True))
    assert warnings(request) == [REASON]
    console.decide(request, "modify", args={"stay_id": "S-1002"})
    assert warnings(queue.fresh(request)) == []


def test_a_list_that_was_cut_short_does_not_pass_for_the_whole(console, queue, move):
    long = WARN | {"name": "long", "when": "size(records.stay_id.nights) > 30"}
    queue.rules(WARN, long)
    assert warnings(console.request(move("S-1003", looks_up=["S-1003"]))) == [
        REASON,
        "The rule long could not be checked: there is no 'nights'.",
    ]


def test_a_question_can_have_a_warning(console, queue):
    queue.rules({"question": "limit", "then": "warn", "reason": "Never over 500."})
    assert warnings(console.request(queue.call("ask_limit"))) == ["Never over 500."]


def test_a_record_can_deny_a_call_and_a_missing_one_asks(console, queue, move):
    queue.rules(SAVER | {"then": "deny"}, {"tool": "move_stay", "then": "allow"})
    assert console.results(move("S-1001"))[-1].outcome == "denied"
    move("S-1002")
    unread = console.request(move("S-1003"))
    assert (queue.paid, unread.code) == (["S-1002"], "rule_failed")


def test_a_modification_cannot_dodge_a_rule_over_records(console, queue, move, api_as):
    queue.rules(SAVER | {"then": "deny"})
    request = console.request(move("S-1002"))
    sent = {"action": "modify", "args": {"stay_id": "S-1001"}}
    assert "saver denies" in api_as("operator").post(f"interrupts/{request.id}/decision", sent).text


@pytest.mark.parametrize(
    "keys",
    [
        {"then": "allow"},
        {"then": "allow", "shadow": True},
        {"then": "allow", "when": "size(records) > 0"},
        {"then": "allow", "when": "['stay_id'].all(name, name in .records)"},
        {"deadline": "1m", "on_timeout": "allow"},
        {"when": None, "approver": "records.stay_id.rate == person.rate"},
    ],
)
def test_records_cannot_help_to_let_a_call_run(queue, move, keys):
    with pytest.raises((BadRules, ValueError), match="can be stale or missing"):
        queue.rules(SAVER | keys)


def test_the_log_is_read_only_for_a_rule_that_is_about_the_call(queue, move, monkeypatch):
    queue.rules(SAVER | {"then": "deny"}, {"then": "allow", "when": "args.note != 'records'"})
    monkeypatch.setattr(loading, "transcript", None)
    queue.refund()
    assert queue.paid == [50]


def test_a_call_can_be_tried_with_records(queue, move, api_as):
    queue.rules(WARN)
    sent = {"agent": "hotel", "tool": "move_stay", "args": {"stay_id": "S-1001"}}
    tried = api_as("admin").post("policy/try", sent | {"records": {"stay_id": STAYS["S-1001"]}})
    assert tried.json()["checks"] == [{"code": "saver", "text": REASON}]


def test_a_trial_reads_the_records_that_each_call_was_proposed_with(console, queue, move, api_as):
    console.decide(console.request(move("S-1001")), "modify", args={"stay_id": "S-1002"})
    console.decide(console.request(move("S-1002")))
    queue.rules({"tool": "move_stay", "then": "allow"})
    move("S-1001")
    tried = api_as("admin").post("insights/trial", {"rules": [SAVER | {"then": "deny"}]}).json()
    assert {each["after"]: each["calls"] for each in tried["shifts"]} == {"deny": 2, "ask": 1}


@pytest.mark.parametrize("then", ["allow", "ask", "hand_over", "deny", "warn"])
def test_a_shadow_rule_decides_nothing_and_is_named_in_the_audit_entry(console, queue, then):
    shadow = {"name": "trial", "then": then, "reason": "Why.", "shadow": True}
    broken = shadow | {"name": "broken", "when": "facts.missing"}
    queue.rules(shadow, broken, {"when": "args.amount < 5", "then": "allow"})
    queue.refund("1")
    request = queue.request("9")
    assert (queue.paid, request.code, request.terms.rules) == ([1], "needs_approval", ())
    assert warnings(request) == []
    entries = queue.audit("call.allowed") + queue.audit("interrupt.opened")
    assert [each["shadow"] for each in entries] == [{"trial": then}] * 2
