import pytest
from click.testing import CliRunner

from agentconsole import Customer, workflow
from agentconsole.accounts.teams import changes as teams
from agentconsole.cli import main
from interventions.policy import changes, files, store
from interventions.policy.rules import Rule


def allow(when, **keys):
    return {"name": "small", "tool": "rebate", "when": when, "then": "allow", **keys}


@pytest.fixture
def trial(api_as):
    admin = api_as("admin")
    return lambda *rules: admin.post("insights/trial", {"rules": list(rules)}).json()


def test_the_command_names_each_rejected_or_changed_call_that_would_run_unseen(decided):
    decided("10")
    decided("80", "modify", to="20", comment="Only the case")
    decided("90", "reject", comment="No \x1b[2J receipt")
    decided("500", "reject")
    text = files.write_rules([Rule.read(allow("args.amount <= 100"))])
    said = CliRunner().invoke(main, ["policy", "try", "-"], text).stdout
    assert "On 4 past calls, these rules make 1 request: 3 fewer than the rules in force." in said
    assert "2 calls that a person rejected or changed would run unseen" in said
    assert '"amount":"80"' in said
    assert "modified: Only the case" in said
    assert "\x1b" not in said
    assert '"500"' not in said
    assert store.current().version == 0


@pytest.mark.parametrize("hidden_agents", [[], ["another teams"]])
def test_a_supervisor_can_post_a_file_to_the_trial_page(decided, visitors, hidden_agents):
    decided("10")
    teams.add_team("south", hidden_agents, [], by=None)
    source = files.write_rules([Rule.read(allow("args.amount <= 100"))])
    tried = visitors.browser("supervisor").post("/policy/trial", {"source": source})
    assert "1 fewer request" in tried.text


def test_a_changed_call_is_judged_by_the_facts_that_it_was_proposed_with(decided, trial):
    decided("80", "modify", to="900")
    assert [each["objection"] for each in trial(allow("facts.share < 0.1"))["unseen"]] == [
        "modified"
    ]


def test_calls_that_ran_unasked_become_requests_under_stricter_rules(console, trial):
    changes.save([Rule.read(allow("true"))], by="test")
    for amount in ("9", "60", "70"):
        console.start("rebates", amount)
    stricter = trial(allow("args.amount <= 50 && facts.age_days > 30"))
    assert (stricter["requests_made"], stricter["difference"], stricter["unchecked"]) == (0, 2, 0)
    assert [(s["before"], s["after"], s["calls"]) for s in stricter["shifts"]] == [
        ("allow", "ask", 2)
    ]
    reads = {"name": "reads", "tool": "find_account", "when": "args.account == '7'", "then": "ask"}
    assert trial(allow("true"), reads)["difference"] == 3
    assert trial(allow("facts.missing"))["unchecked"] == 3


def test_a_limit_is_counted_for_each_customer_over_time(decided, trial):
    for customer, wait in (("ana", 0), ("ana", 0), ("bo", 3600), ("ana", 0)):
        decided("10", customer=Customer(customer), after=wait)
    assert trial(allow("true", limit="1 per 1h"))["requests_in_draft"] == 1


def test_a_question_that_a_person_answered_differently_is_named(console, trial):
    asking = workflow(name="doses")(lambda ctx, message: ctx.ask("Dose?", answer=int, code="dose"))
    for value in (1, 2):
        console.decide(console.request(console.start(asking)), "answer", value=value)
    tried = trial({"name": "usual", "question": "dose", "then": "allow", "answer": 1})
    assert tried["difference"] == -2
    assert [each["objection"] for each in tried["unseen"]] == ["answered differently"]


def test_a_question_is_never_counted_as_approved_unchanged(console, trial, visitors):
    asking = workflow(name="doses")(lambda ctx, message: ctx.ask("Dose?", answer=int, code="dose"))
    for value in (1, 1, 2):
        console.decide(console.request(console.start(asking)), "answer", value=value)

    rule = {"name": "usual", "question": "dose", "then": "allow", "answer": 1, "shadow": True}
    (shadow,) = trial(rule)["shadow_rules"]
    counts = [shadow[each] for each in ("approved", "modified", "answered", "answered_differently")]
    assert counts == [0, 0, 2, 1]
    page = visitors.browser("supervisor").get("/insights").text
    assert ">Questions<" in page
    assert ">of 3<" not in page
