"""Error rates and their bounds, and rules that fall back to asking."""

import random

import pytest

from agentconsole import Agent, tool
from agentconsole.providers import ScriptedModel, call
from interventions.insights.figures import error_rates
from interventions.quality.models import SpotCheck
from interventions.quality.spot_checks import drawing, sequential_test, verdicts

SMALL = {"name": "small", "then": "allow", "spot_check": "100%", "max_error": "2%"}


@pytest.fixture
def demote(drawn, console):
    def demote():
        for check in [drawn() for _ in range(2)]:
            verdicts.give(check.id, "wrong", by=console.person("supervisor"))

    return demote


def test_a_planted_error_rate_is_covered_and_only_the_bad_rule_falls_back(
    queue, console, visitors, monkeypatch
):
    @tool
    def ship(kind: str, number: int) -> str:
        return "Shipped"

    def calls(*pairs):
        script = [[call(ship, kind=kind, number=number) for kind, number in pairs], "Done."]
        return console.start(Agent(name="depot", model=ScriptedModel(script), tools=[ship]))

    planted, dice = {"bad": 0.3, "good": 0.02}, random.Random(1)
    monkeypatch.setattr(drawing, "dice", random.Random(2))
    console.add(Agent(name="depot", model=ScriptedModel([]), tools=[ship]))
    common = {"tool": "ship", "then": "allow", "spot_check": "50%", "max_error": "5%"}
    queue.rules(*({"name": kind, "when": f"args.kind == '{kind}'"} | common for kind in planted))
    history = [(kind, number) for number in range(80) for kind in planted]
    wrong = {each for each in history if dice.random() < planted[each[0]]}
    for start in range(0, len(history), 20):
        calls(*history[start : start + 20])
    assert 60 < SpotCheck.objects.count() < 100

    checker = console.person("supervisor")
    console.person("admin")
    for check in SpotCheck.objects.order_by("created_at"):
        is_wrong = (check.call.args["kind"], check.call.args["number"]) in wrong
        verdicts.give(check.id, "wrong" if is_wrong else "right", by=checker)

    rates = visitors.program("supervisor").get("insights/error-rates").json()
    rules = {each["rule"]: each for each in rates["rules"]}
    for kind, rate in planted.items():
        assert rate < rules[kind]["errors"]["bound"] < rate + 0.25
    assert (rules["bad"]["demoted"], rules["good"]["demoted"]) == (True, False)
    assert rates["tools"][0]["errors"]["checked"] == SpotCheck.objects.count()
    asked = console.request(calls(("bad", 99), ("good", 99)))
    assert (asked.args["kind"], asked.code) == ("bad", "rule_demoted")
    assert [each.title for each in queue.notices("admin")] == ["The rule bad now asks a person"]
    browser = visitors.browser("admin")
    assert "The rule bad now asks a person" in browser.get("/inbox").text
    assert "asks a person instead" in browser.get("/insights/quality").text
    behind = browser.get(f"/insights/draws?{rules['bad']['draws']}").text
    assert f"{rules['bad']['errors']['checked']} random draws" in behind


def test_looking_after_every_verdict_seldom_demotes_a_rule_at_its_limit():
    def share_demoted(rate, draws, clean=0):
        histories = (
            [clean + place for place in range(1, draws + 1) if dice.random() < rate]
            for _ in range(200)
        )
        return sum(sequential_test.shows_more_than(0.02, each) for each in histories) / 200

    dice = random.Random(3)
    assert share_demoted(0.02, 2000) <= 0.05
    assert share_demoted(0.10, 200) > 0.9
    assert share_demoted(0.30, 80, clean=5000) > 0.9


def test_calls_drawn_at_a_smaller_share_weigh_more():
    def draws(share, verdict, calls):
        return error_rates._Draws("rule", "r", "s", "t", share, verdict, calls)

    # 100 calls that are all wrong, and 10,000 that are all right.
    estimate = error_rates._estimate([draws(1, "wrong", 100), draws(0.01, "right", 100)])
    assert estimate.rate == pytest.approx(100 / 10_100)
    assert estimate.rate < estimate.bound < 0.07


def test_the_bound_vouches_for_no_share_of_which_nothing_was_checked():
    def draws(share, verdict, calls):
        return error_rates._Draws("rule", "r", "s", "t", share, verdict, calls)

    # 300 calls that are all right, and 100 of which nothing is known.
    estimate = error_rates._estimate([draws(1, "right", 300), draws(0.01, "", 1)])
    assert estimate.rate == 0
    assert estimate.bound == pytest.approx(0.25 + 0.75 * (1 - 0.05 ** (1 / 300)))


@pytest.mark.parametrize(
    "change", [{}, {"name": "renamed"}, {"when": "args.amount < 99"}, {"max_error": "90%"}]
)
def test_a_demotion_outlasts_an_edit_until_an_admin_ends_it(change, queue, demote, console):
    demote()
    queue.rules(SMALL | change, {"name": "other", "tool": "charge"})
    assert queue.request().code == "rule_demoted"


def test_after_reinstatement_only_new_calls_count(queue, drawn, demote, console, visitors):
    earlier, admin = drawn(), visitors.program("admin")
    demote()
    tried = {"agent": "support", "tool": "refund", "args": {"order_id": "1", "amount": 1}}
    assert admin.post("policy/try", tried).json()["then"] == "ask"
    assert "2 of 2 calls wrong" in admin.get("policy").json()["demoted"]["small"]
    assert "Let it allow again" in visitors.browser("admin").get("/policy").text
    assert "small" in admin.post("policy/reinstate", {"rule": "smal"}).json()["detail"]
    assert admin.post("policy/reinstate", {"rule": "small"}).json()["demoted"] == {}
    assert admin.post("policy/reinstate", {"rule": "small"}).status_code == 409

    verdicts.give(earlier.id, "wrong", by=console.person("supervisor"))
    answer = admin.post("policy/try", tried).json()
    assert (answer["then"], answer["spot_check"], answer["max_error"]) == ("allow", "100%", "2%")
    demote()
    assert queue.request().code == "rule_demoted"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"spot_check": 0.05}, "5%"),
        ({"spot_check": "5"}, "with its sign"),
        ({"max_error": "101%"}, "from 0% to 100%"),
        ({"then": "deny", "spot_check": "5%"}, "spot_check"),
        ({"then": "ask", "max_error": "5%"}, "max_error"),
    ],
)
def test_a_share_that_cannot_be_meant_is_refused(keys, said, queue, visitors):
    rule = {"name": "r", "tool": "refund", "then": "allow"} | keys
    answer = visitors.program("admin").put("policy", {"rules": [rule]})
    assert answer.status_code == 422
    assert said in answer.text


def test_the_form_and_the_file_keep_both_keys(queue, visitors):
    browser = visitors.browser("admin")
    typed = {"name": "r", "tool": "refund", "then": "allow", "based_on": 0}
    saved = browser.post("/policy/rule", typed | {"spot_check": " 0,5 %", "max_error": "7%"})
    assert saved.status_code == 302
    assert 'spot_check = "0.5%"\nmax_error = "7%"' in browser.get("/policy/policy.toml").text
    assert 'value="0.5%"' in browser.get("/policy/rule?name=r").text
    call = {"call-agent": "support", "call-tool": "refund"}
    tried = browser.post("/policy/try", call | {"call-args": '{"order_id": "1", "amount": 1}'})
    assert "0.5% are spot-checked" in tried.text
