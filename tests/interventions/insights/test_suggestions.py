import html
import random
import re
from urllib.parse import parse_qsl

import pytest

from interventions.insights.learning.confidence import error_bound
from interventions.policy import changes, store
from interventions.policy.rules import Rule

pytestmark = pytest.mark.slow


@pytest.fixture
def admin(api_as):
    return api_as("admin")


def amounts(seed, count=200):
    chance = random.Random(seed)
    return [f"{chance.uniform(1, 100):.2f}" for _ in range(count)]


def suggested(admin):
    return [each["rule"].get("when") for each in admin.get("insights").json()["suggestions"]]


def test_a_planted_bound_is_found_in_real_history_and_holds_once_adopted(console, admin, paid):
    planted = [str(5 * (number * 7 % 10 + 1) + 100 * (number % 8 == 0)) for number in range(80)]
    for start in range(0, 80, 20):
        console.start("rebates", " ".join(planted[start : start + 20]))
    for request in console.requests():
        is_small = float(request.args["amount"]) <= 50
        console.decide(request, "approve" if is_small else "reject", settle=False)
    console.settle()

    report = admin.get("insights").json()
    [found] = report["suggestions"]
    assert found["rule"]["when"] == "args.amount >= 0 && args.amount <= 50"
    assert (found["saves"], found["checked_on"], found["checked_errors"]) == (70, 35, 0)
    assert found["error_bound"] == pytest.approx(1 - 0.05 ** (1 / 35))
    assert report["avoidable_share"] == 70 / 80
    assert len(admin.get("insights/cases", **dict(parse_qsl(found["cases"]))).json()["items"]) == 70
    assert store.current().rules == ()

    assert admin.post("insights/adopt", {"rule": found["rule"]}).json()["version"] == 1
    statuses = [console.start("rebates", amount).status for amount in ("49", "51", "-5")]
    assert statuses == ["idle", "waiting", "waiting"]
    assert suggested(admin) == []


def test_a_planted_set_is_found(history, admin):
    methods = ["card", "voucher", "voucher"] * 50
    history([({"method": each}, each == "voucher" or n % 2) for n, each in enumerate(methods)])
    assert suggested(admin) == ['args.method == "voucher" && args.amount >= 0 && args.amount <= 1']


def test_a_tool_that_is_always_approved_is_allowed_only_up_to_the_amounts_seen(history, admin):
    history([({"amount": str(n % 20), "account": str(n)}, True) for n in range(60)])
    assert suggested(admin) == ["args.amount >= 0 && args.amount <= 19"]


@pytest.mark.parametrize("rate", [0.5, 0.7, 0.85])
def test_random_decisions_suggest_nothing(history, admin, rate):
    for seed in range(4):
        chance = random.Random(f"decisions {seed}")
        history([({"amount": amount}, chance.random() < rate) for amount in amounts(seed)])
        assert suggested(admin) == []


def test_a_pattern_that_the_newer_history_breaks_is_not_suggested(history, admin):
    history([({"amount": each}, n < 100 or n % 4 > 0) for n, each in enumerate(amounts(1))])
    [tool] = admin.get("insights").json()["not_suggested"]
    assert "rejected or changed 2" in tool["why"]


def test_nothing_is_suggested_from_few_cases_or_against_a_rule_that_asks(history, admin):
    history([({}, True)] * 20)
    assert "Too few decisions" in admin.get("insights").json()["not_suggested"][0]["why"]
    history([({}, True)] * 80)
    assert suggested(admin)
    changes.save([Rule.read({"name": "always", "tool": "rebate", "then": "ask"})], by="test")
    assert suggested(admin) == []


def test_the_bound_is_the_exact_binomial_one():
    assert error_bound(1, 2) == pytest.approx(0.95**0.5)
    assert error_bound(5, 100) == pytest.approx(0.1023, abs=1e-4)
    assert error_bound(0, 0) == 1


def test_the_page_adopts_exactly_the_rule_that_it_showed(console, history, client):
    history([({}, True)] * 60)
    client.force_login(console.person("admin").user)
    shown = re.search(r'name="rule" value="(.*?)"', client.get("/insights?period=7d").text)[1]
    history([({"amount": "900"}, True)] * 60)
    after = client.post("/insights/adopt?period=7d", {"rule": html.unescape(shown)})
    assert after.url == "/insights?period=7d"
    assert [rule.when for rule in store.current().rules] == ["args.amount >= 0 && args.amount <= 1"]
