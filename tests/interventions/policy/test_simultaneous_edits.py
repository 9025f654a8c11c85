"""Two admins have the editor open at once."""

import pytest

from interventions.policy import changes, files, store
from interventions.policy.rules import Rule
from tests.harness.forms import OpenForm

SMALL = {"name": "small", "tool": "rebate", "when": "args.amount <= 50", "then": "allow"}
LARGE = {"name": "large", "tool": "rebate", "when": "args.amount > 900", "then": "ask"}
HUGE = {"name": "huge", "tool": "rebate", "when": "args.amount > 9000", "then": "deny"}


def sam_saves(*rules):
    changes.save([Rule.read(each) for each in rules], by="sam")


def in_force():
    return [rule.written() for rule in store.current().rules]


@pytest.fixture
def opened(console):
    sam_saves(SMALL, LARGE)

    def opened(rule=None):
        path = "/policy/file" if rule is None else f"/policy/rule?name={rule}"
        return OpenForm(console.person("admin"), path, "note")

    return opened


@pytest.mark.parametrize("editor", ["large", None])
def test_changes_to_other_keys_and_other_rules_are_all_kept(opened, editor):
    form = opened(editor)
    sam_saves(SMALL, LARGE | {"approvals": 2}, HUGE)
    mine = LARGE | {"when": "args.amount > 800"}
    source = files.write_rules(map(Rule.read, [SMALL, mine]))
    saved = form.save(when=mine["when"]) if editor else form.save(source=source)
    assert in_force() == [SMALL, mine | {"approvals": 2}, HUGE]
    assert "merged with what sam saved" in form.told(saved)


@pytest.mark.parametrize(("choice", "amount"), [("mine", 800), ("theirs", 700)])
def test_a_clash_is_shown_until_one_side_is_chosen(opened, choice, amount):
    form = opened("large")
    sam_saves(SMALL, LARGE | {"when": "args.amount > 700", "approvals": 2})
    refused = form.save(when="args.amount > 800", reason="Mine.")
    assert (refused.status_code, "args.amount &gt; 700" in refused.text) == (409, True)
    assert (form.save().status_code, store.current().version) == (409, 2)
    assert form["when"] == "args.amount > 800"
    form.save(choice)
    kept = {"when": f"args.amount > {amount}", "reason": "Mine.", "approvals": 2}
    assert in_force() == [SMALL, LARGE | kept]


def test_a_choice_does_not_overwrite_a_still_later_change(opened):
    form = opened("large")
    sam_saves(SMALL, LARGE | {"approvals": 2})
    form.save(approvals="3")
    sam_saves(SMALL, LARGE | {"approvals": 4})
    assert (form.save("mine").status_code, in_force()[1]["approvals"]) == (409, 4)


@pytest.mark.parametrize(
    ("name", "theirs", "typed"),
    [
        ("small", [SMALL | {"tool": "*"}, LARGE], {"when": "args.amount <= 500"}),
        ("large", [SMALL, LARGE | {"then": "allow"}], {"when": "args.amount > 1"}),
        ("large", [SMALL, LARGE | {"approvals": 2}], {"then": "deny"}),
        ("large", [SMALL, LARGE | {"effect": "write"}], {"tool": "", "when": "", "question": "q"}),
        ("large", [SMALL], {"approvals": "2"}),
    ],
)
def test_edits_that_cannot_safely_be_combined_clash_as_a_whole_rule(opened, name, theirs, typed):
    form = opened(name)
    sam_saves(*theirs)
    assert f"The rule {name}" in form.save(**typed).text
    form.save("theirs")
    assert in_force() == theirs


def test_a_rename_and_an_edit_make_one_rule(opened):
    renaming, editing = opened("large"), opened("large")
    sam_saves(SMALL, LARGE | {"approvals": 2})
    for _double_click in range(2):
        assert renaming.save(name="big", skill="billing").status_code == 302
    assert in_force() == [SMALL, LARGE | {"name": "big", "skill": "billing", "approvals": 2}]

    sam_saves(SMALL, LARGE | {"name": "great"})
    editing.save(approvals="3")
    assert in_force() == [SMALL, LARGE | {"name": "great", "approvals": 3}]


def test_two_new_rules_with_one_name_clash(opened, console):
    form = OpenForm(console.person("admin"), "/policy/rule", "note")
    sam_saves(SMALL, LARGE, HUGE)
    assert (form.save(name="huge", then="ask").status_code, in_force()[2]) == (409, HUGE)


def test_removing_a_rule_that_has_changed_asks_again(opened):
    form, remove = opened("large"), "/policy/rule/remove"
    sam_saves(SMALL, LARGE | {"approvals": 2}, HUGE)
    assert form.save(to=remove).status_code == 409
    form.save("mine")  # Save, with the choice that was about removing
    assert in_force()[1]["approvals"] == 2
    form.save("mine", to=remove)
    assert in_force() == [SMALL, HUGE]


def test_a_stale_draft_is_tried_as_it_would_be_saved(opened):
    form = opened("small")
    sam_saves(SMALL, LARGE, HUGE)
    call = {"call-agent": "rebates", "call-tool": "rebate", "call-args": '{"amount": 9001}'}
    assert form.client.post("/policy/try", form.fields | call).context["tried"].then == "deny"


def test_the_first_version_can_be_rolled_back_and_a_stale_rollback_is_refused(opened, api_as):
    client, admin = opened().client, api_as("admin")
    sam_saves(SMALL, LARGE, HUGE)
    client.post("/policy/history/0/roll-back", {"based_on": 1})
    assert admin.post("policy/versions/0/rollback?based_on=1").status_code == 409
    assert len(in_force()) == 3
    assert admin.post("policy/versions/0/rollback").json()["rules"] == []
