"""Saving the policy, through the command, the API and the editor's forms."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from django.db import connection

from agentconsole.audit.models import Entry
from agentconsole.cli import main
from agentconsole.core.problems import Conflict
from interventions.policy import changes, files, store
from interventions.policy.rules import Rule
from sessions import registry
from tests.agents.rebates import rebates

SMALL = {"name": "small", "tool": "rebate", "when": "args.amount <= 50", "then": "allow"}
LARGE = {"name": "large", "tool": "rebate", "when": "args.amount > 900", "then": "deny"}


def toml(*rules):
    return files.write_rules(map(Rule.read, rules))


def command(*args, text=None):
    return CliRunner().invoke(main, ["policy", *args], text, catch_exceptions=False)


def in_force():
    return [rule.written() for rule in store.current().rules]


@pytest.fixture
def editor(console, client):
    client.force_login(console.person("admin").user)
    return client


def test_a_loaded_file_takes_effect_on_a_running_worker_and_is_audited(console):
    assert console.start(rebates, "20").status == "waiting"
    loaded = command("load", "-", "--note", "Fewer requests", text=toml(SMALL))
    assert loaded.stdout == "Added small. Version 1 is in force, with 1 rule.\n"
    assert console.start(rebates, "20").status == "idle"

    entry = Entry.objects.get(action="policy.changed")
    assert (entry.actor, entry.details.data["comment"]) == ("command line", "Fewer requests")
    change = {"rule": "small", "key": "then", "before": None, "after": '"allow"'}
    assert change in entry.details.data["changes"]


def test_a_bad_file_changes_nothing_and_a_dump_loads_as_no_change(db):
    command("load", "-", text=toml(SMALL, LARGE))
    for verb in ("load", "check", "try"):
        refused = command(verb, "-", text=toml(SMALL | {"tool": "rebat"}))
        assert refused.exit_code == 1
        assert "Rule 1 ('small'), tool: There is no tool named 'rebat'" in refused.stderr
    assert command("load", "-", "--based-on", "0", text=toml(SMALL)).exit_code == 1
    assert in_force() == [SMALL, LARGE]
    assert command("load", "-", text=command("dump").stdout).stdout.startswith("No change.")
    assert store.current().version == 1


def test_checking_a_file_needs_no_database():
    assert "is valid, with 2 rules" in command("check", "-", text=toml(SMALL, LARGE)).stdout


def test_a_skill_that_nobody_has_is_a_warning(db):
    loaded = command("load", "-", text=toml(LARGE | {"then": "ask", "skill": "biling"}))
    assert (loaded.exit_code, "Nobody has the skill 'biling'" in loaded.stderr) == (0, True)


def test_the_policy_in_force_costs_one_query(db, django_assert_num_queries):
    changes.save([Rule.read(SMALL)], by="test")
    first = store.current()
    with django_assert_num_queries(1):
        assert store.current() is first


def test_of_simultaneous_saves_from_one_version_one_wins(db):
    def save(number):
        try:
            return changes.save([Rule.read(SMALL | {"name": str(number)})], by="test", based_on=0)
        except Conflict:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        [winner] = filter(None, pool.map(save, range(6)))
    assert [rule["name"] for rule in in_force()] == [winner.changes[0].name]


def test_a_rule_whose_agent_is_gone_is_flagged_but_blocks_no_other_change(editor):
    stale = Rule.read(SMALL | {"agent": "rebates"})
    changes.save([stale], by="test")
    registry.unregister("rebates")
    changes.save([stale, Rule.read({"name": "stop", "then": "deny"})], by="test")
    assert "outside = true" in editor.get("/policy").text


def test_the_api_saves_lists_and_rolls_back(api_as):
    admin = api_as("admin")
    assert admin.put("policy", {"rules": [SMALL]}).json()["version"] == 1
    assert admin.put("policy", {"toml": toml(LARGE), "based_on": 0}).status_code == 409
    assert admin.put("policy", {"toml": toml(LARGE), "based_on": 1}).json()["rules"] == [LARGE]
    refused = admin.put("policy", {"rules": [SMALL, LARGE | {"when": "1 +"}]})
    assert (refused.status_code, "rules.1.when" in refused.text) == (422, True)

    kinds = [(c["name"], c["kind"]) for c in admin.get("policy/versions/2").json()["changes"]]
    assert kinds == [("large", "added"), ("small", "removed")]
    assert admin.post("policy/versions/1/rollback").json()["rules"] == [SMALL]
    assert [each["version"] for each in admin.get("policy/versions").json()["items"]] == [3, 2, 1]


def test_the_api_tries_a_call_on_a_draft(api_as):
    call = {"agent": "rebates", "tool": "rebate", "args": {"amount": 20}}
    auditor = api_as("auditor")
    assert auditor.post("policy/try", call).json()["terms"]["code"] == "needs_approval"
    tried = auditor.post("policy/try", call | {"policy": {"rules": [SMALL, LARGE]}}).json()
    assert (tried["then"], tried["matched"]) == ("allow", ["small"])
    assert "args.amount" in auditor.post("policy/try", call | {"args": {}}).text


@pytest.mark.parametrize("role", ["operator", "supervisor", "auditor"])
def test_only_an_admin_changes_the_policy(console, client, api_as, role):
    changes.save([Rule.read(SMALL)], by="test")
    client.force_login(console.person(role).user)
    api = api_as(role)
    answers = [
        api.put("policy", {"rules": []}),
        api.post("policy/versions/1/rollback"),
        api.post("insights/adopt", {"rule": SMALL | {"name": "more"}}),
        client.post("/policy/rule", LARGE),
        client.post("/policy/rule/remove", {"replacing": "small"}),
        client.post("/policy/file", {"source": "rule = []"}),
        client.post("/policy/history/1/roll-back"),
    ]
    assert [answer.status_code for answer in answers] == [403] * 7
    assert client.get("/policy").status_code == (200 if role == "auditor" else 403)
    assert in_force() == [SMALL]


def test_every_key_of_a_rule_survives_its_form(editor):
    waiting = LARGE | {
        **{"then": "ask", "agent": "far", "outside": True, "code": "c", "reason": "One.\nTwo."},
        **{"priority": "low", "skill": "s", "approvals": 2, "approver": "person.senior"},
        **{"comment_required": True, "no_batch": True, "not_starter": True, "deadline": "1h30m"},
        **{"on_timeout": "escalate", "escalate_to": "e", "storm": "5 per 1m"},
    }
    answering = {"name": "q", "question": "q", "then": "allow", "limit": "1 per 1h", "answer": "2"}
    declining = {"name": "no", "question": "r", "then": "allow", "answer": False}
    many = {"name": "many", "agent": ["Acme, Inc", "b*"], "outside": True, "tool": ["re*"]}
    many |= {"effect": ["write", "idempotent"], "then": "warn", "reason": "Look.", "shadow": True}
    budget = {"sum": "args.amount", "max": 99.5, "per": "30d", "by": "all", "unit": ""}
    capped = {"name": "capped", "tool": "rebate", "then": "allow", "budget": [budget]}
    capped |= {"spot_check": "5%", "max_error": "2.5%", "second_opinion": True}
    rules = [Rule.read(each) for each in (waiting, answering, declining, many, capped)]
    assert {key for rule in rules for key in rule.written()} == set(Rule.model_fields)
    changes.save(rules, by="test")
    for rule in rules:
        form = editor.get("/policy/rule", {"name": rule.name}).context["form"]
        rows = {f"budget-{k}": [row.get(k, "") for row in form["budget"].value()] for k in budget}
        saved = editor.post("/policy/rule", {f.name: f.value() for f in form if f.value()} | rows)
        assert saved.status_code == 302
    assert store.current().version == 1


def test_an_uploaded_file_is_shown_and_takes_effect_only_when_saved(editor, tmp_path):
    (path := tmp_path / "mine.toml").write_text(toml(SMALL), "utf-16", newline="\r\n")
    with path.open("rb") as upload:
        source = editor.post("/policy/file", {"upload": upload}).context["source"]
    assert (source, in_force()) == (toml(SMALL), [])
    editor.post("/policy/file", {"source": source})
    assert editor.get("/policy/policy.toml").text == toml(SMALL)
    editor.post("/policy/rule/remove", {"replacing": "small"})
    assert in_force() == []
