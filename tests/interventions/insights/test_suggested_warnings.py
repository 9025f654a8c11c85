import random
from urllib.parse import parse_qsl

import pytest

from agentconsole import Agent, tool
from agentconsole.providers import ScriptedModel, call
from interventions.insights.learning.warning_patterns import best_condition
from interventions.policy.files import read_rules
from tests.harness.manual import samples

REASON = "A saver rate cannot be moved."


@pytest.fixture
def admin(api_as):
    return api_as("admin")


def suggested(admin):
    return [each["rule"]["when"] for each in admin.get("insights").json()["suggested_warnings"]]


def test_a_rule_over_records_is_learnt_from_rejections_and_warns_once_adopted(
    console, admin, client
):
    @tool(effect="read")
    def find_stay(stay_id: str) -> dict:
        rate = "flexible" if int(stay_id[2:]) % 2 else "saver"
        return {"stay_id": stay_id, "guest": f"Guest {stay_id}", "rate": rate}

    @tool
    def move_stay(stay_id: str) -> None:
        pass

    def move(*numbers):
        steps = [[call(t, stay_id=f"S-{n}") for n in numbers] for t in (find_stay, move_stay)]
        model = ScriptedModel([*steps, "Done."])
        agent = Agent(name="hotel", model=model, tools=[find_stay, move_stay])
        return console.requests(console.start(agent))

    for request in [*move(*range(1000, 1012)), *move(*range(1012, 1024))]:
        is_saver = request.case.records["stay_id"]["rate"] == "saver"
        console.decide(request, "reject" if is_saver else "approve", comment=REASON, settle=False)
    console.settle()

    [found] = admin.get("insights").json()["suggested_warnings"]
    assert found["rule"] == read_rules(samples("insights", "toml")[0])[0].written()
    assert (found["checked_on"], found["checked_objections"], found["other_objections"]) == (
        6,
        6,
        0,
    )
    assert len(admin.get("insights/cases", **dict(parse_qsl(found["cases"]))).json()["items"]) == 12
    client.force_login(admin.person.user)
    assert "6 of 6 objected" in client.get("/insights").text
    [tried] = admin.post("insights/trial", {"rules": [found["rule"]]}).json()["warn_rules"]
    assert (tried["matched"], tried["rejected"]) == (12, 12)

    admin.post("insights/adopt", {"rule": found["rule"]})
    assert [[c.text for c in r.context.checks] for r in move(2000, 2001)] == [[REASON], []]
    assert suggested(admin) == []


def test_each_of_two_causes_gets_its_own_warning(history, admin):
    dice = random.Random(1)
    calls = [(dice.randint(1, 12) * 10, dice.random() < 0.25) for _ in range(160)]
    history(
        [
            ({"amount": str(n), "method": "voucher" if v else "card"}, n <= 100 and not v)
            for n, v in calls
        ]
    )
    assert suggested(admin) == ['args.method == "voucher"', "args.amount > 100"]


@pytest.mark.parametrize("rate", [0.2, 0.5, 0.8])
def test_random_objections_suggest_nothing(history, admin, rate):
    for seed in range(3):
        dice = random.Random(seed)
        history([({"amount": str(dice.randint(1, 99))}, dice.random() < rate) for _ in range(120)])
        assert suggested(admin) == []


def test_a_pattern_that_the_newer_history_breaks_is_not_suggested(history, admin):
    history([({"amount": str(n % 10)}, n >= 50 or n % 10 < 7) for n in range(100)])
    assert suggested(admin) == []


@pytest.mark.parametrize(
    ("is_wrong", "condition"),
    [
        (lambda r: r["args.bags"] < r["records.trip.bags"], "args.bags < records.trip.bags"),
        (
            lambda r: r["records.trip.cabin"] == "basic" and not r["records.trip.insured"],
            'records.trip.cabin == "basic" && records.trip.insured == false',
        ),
    ],
)
def test_a_condition_can_compare_with_the_record_or_join_two_tests(is_wrong, condition):
    dice = random.Random(2)
    rows = [
        {"args.bags": dice.randint(0, 4), "records.trip.bags": dice.randint(0, 4)}
        | {"records.trip.cabin": dice.choice(["basic", "plus", "first"])}
        | {"records.trip.insured": dice.random() < 0.5}
        for _ in range(100)
    ]
    assert best_condition(rows, list(map(is_wrong, rows))) == f"has(records.trip) && {condition}"
