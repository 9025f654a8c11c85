"""Two people for a change."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.db import connection

from agentconsole.accounts import invitations, people, tokens
from agentconsole.audit.models import Entry
from agentconsole.cli import main
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Forbidden
from interventions.notices import mailbox
from interventions.policy import changes, files, store
from interventions.policy.models import Proposal
from interventions.policy.proposals import closing, option
from interventions.policy.rules import Rule
from tests.agents.rebates import rebates
from tests.harness.api import Api
from tests.harness.forms import OpenForm

SMALL = {"name": "small", "tool": "rebate", "when": "args.amount <= 50", "then": "allow"}
LARGE = {"name": "large", "tool": "rebate", "when": "args.amount > 900", "then": "ask"}
HUGE = {"name": "huge", "tool": "rebate", "when": "args.amount > 9000", "then": "deny"}


def in_force():
    return [rule.written() for rule in store.current().rules]


def command(*args, text=None):
    return CliRunner().invoke(main, args, text, catch_exceptions=False)


def propose(api, *rules):
    return api.put("policy", {"rules": rules, "note": "Why not"}).json()["proposal"]


def act(api, verb, number, **body):
    return api.post(f"policy/proposals/{number}/{verb}", body)


def told(api):
    return [each.title for each in mailbox.unread(api.person)]


@pytest.fixture
def admins(console, api_as):
    changes.save([Rule.read(LARGE)], by="test")
    ada, bob = api_as("admin", "ada"), api_as("admin", "bob")
    assert ada.put("policy/two-people", {"on": True}).json()["on"]
    return ada, bob


def test_a_change_waits_with_its_diff_and_trial_until_another_admin_accepts(console, admins):
    ada, bob = admins
    console.decide(console.request(console.start(rebates, "20")), "reject", comment="No receipt")
    answer = ada.put("policy", {"rules": [LARGE, SMALL], "note": "Fewer requests"})
    assert (answer.status_code, answer.json()["rules"]) == (202, [LARGE])
    number = answer.json()["proposal"]
    assert propose(ada, LARGE, SMALL) == number
    assert console.start(rebates, "20").status == "waiting"
    assert (told(ada), "waits for an admin" in told(bob)[0]) == ([], True)

    read = bob.get(f"policy/proposals/{number}").json()
    assert ([each["name"] for each in read["changes"]], read["waiting_for"]) == (["small"], ["bob"])
    [unseen] = bob.get(f"policy/proposals/{number}/trial").json()["unseen"]
    assert unseen["comment"] == "No receipt"
    for _double_click in range(2):
        assert act(bob, "accept", number).json()["version"] == 2
    assert console.start(rebates, "20").status == "idle"

    assert told(ada) == [f"bob accepted proposal {number} to change the policy"]
    assert not any("waits" in title for title in told(bob))
    version = ada.get("policy/versions/2").json()
    assert (version["saved_by"], version["accepted_by"]) == ("ada", "bob")
    entries = Entry.objects.filter(action__startswith="policy.").order_by("seq")[1:]
    assert [(each.action, each.actor) for each in entries] == [
        ("policy.two_people_on", "ada"),
        ("policy.proposed", "ada"),
        ("policy.changed", "bob"),
        ("policy.proposal_accepted", "bob"),
    ]


def test_every_way_to_change_the_policy_only_proposes(admins):
    ada, _ = admins
    rule = OpenForm(ada.person, "/policy/rule?name=large", "note")
    post = rule.client.post
    pages = [
        rule.save(approvals="2"),
        rule.save(to="/policy/rule/remove"),
        post("/policy/file", {"source": files.write_rules([Rule.read(HUGE)])}),
        post("/policy/history/0/roll-back"),
        post("/insights/adopt", {"rule": Rule.read(SMALL).model_dump_json(exclude_defaults=True)}),
    ]
    assert rule.told(pages[0]).count("waits for another admin") == len(pages)
    routes = [
        ada.post("policy/versions/0/rollback"),
        ada.post("insights/adopt", {"rule": SMALL}),
        ada.put("policy/two-people", {"on": False}),
    ]
    assert [(each.status_code, each.json()["proposal"] > 0) for each in routes] == [(202, True)] * 3
    assert "two admins" in command("policy", "load", "-", text="rule = []").stdout
    assert "two admins" in command("policy", "two-people", "off").stdout
    assert (store.current().version, option.is_on()) == (1, True)


def test_turning_it_off_and_reinstating_a_rule_take_two(admins):
    ada, bob = admins
    act(bob, "accept", propose(ada, SMALL))
    changes.demote(Rule.read(SMALL), "It errs.")
    number = ada.post("policy/reinstate", {"rule": "small"}).json()["proposal"]
    assert "small" in store.current().demoted
    act(bob, "accept", number)
    assert not store.current().demoted

    act(bob, "accept", ada.put("policy/two-people", {"on": False}).json()["proposal"])
    assert ada.put("policy", {"rules": [HUGE]}).json()["rules"] == [HUGE]


def test_no_token_makes_the_author_a_second_person(admins):
    ada, bob = admins
    own = tokens.create_token(ada.person, by=ada.person)
    for_bob = Api(bob.person, ada.post("tokens", {"person": "bob"}).json()["token"])
    through_it = for_bob.post("tokens", {"person": "bob"}).json()["token"]
    by_command = tokens.create_token(bob.person)
    number = propose(ada, SMALL)
    borrowed = [
        Api(ada.person, own),
        for_bob,
        Api(bob.person, through_it),
        Api(bob.person, by_command),
    ]
    assert [act(each, "accept", number).status_code for each in borrowed] == [403] * 4
    assert act(ada, "accept", propose(for_bob, HUGE)).status_code == 403
    assert act(ada, "accept", propose(borrowed[-1], LARGE, HUGE)).json()["status"] == "open"
    assert (in_force(), "A token was made for the admin bob" in told(bob)) == ([LARGE], True)


@pytest.mark.parametrize("way", ["added", "promoted", "added by a puppet", "link", "email"])
def test_an_account_that_the_author_set_up_counts_only_after_a_day(console, admins, way):
    ada, bob = (each.person for each in admins)
    if way == "link":
        link = invitations.invite("bob", by=ada).link
        clock.offset += timedelta(days=2)
        other = invitations.accept(link.rstrip("/").rpartition("/")[2], "a long new password")
    elif way == "email":
        other = people.update_person("bob", email="ada2@example.com", by=ada)
    elif way == "promoted":
        other = people.update_person(console.person("operator").name, role="admin", by=ada)
    else:
        other = people.add_person("cy", "admin", by=ada)
        other = other if way == "added" else people.add_person("di", "admin", by=other)
    number = changes.save([Rule.read(SMALL)], by=ada).proposal
    with pytest.raises(Forbidden, match="do not count as a second person"):
        closing.accept(number, by=other)
    assert any("admin" in each.title and other.name in each.title for each in mailbox.unread(bob))
    clock.offset += timedelta(hours=25)
    assert closing.accept(number, by=other).status == "accepted"


def test_a_proposal_from_the_command_line_needs_two_admins(admins):
    ada, bob = admins
    for _again in range(2):
        command("policy", "load", "-", text=files.write_rules([Rule.read(SMALL)]))
    [line] = command("policy", "proposals").stdout.splitlines()
    number = int(line.split()[0])
    assert act(ada, "accept", number).json()["signed_by"] == "ada"
    assert (act(ada, "accept", number).status_code, in_force()) == (403, [LARGE])
    act(bob, "accept", number)
    assert ada.get("policy/versions/2").json()["accepted_by"] == "ada and bob"


def test_the_only_admin_can_neither_turn_it_on_nor_get_around_it(api_as):
    ada = api_as("admin", "ada")
    assert ada.put("policy/two-people", {"on": True}).status_code == 409
    bob = api_as("admin", "bob")
    ada.put("policy/two-people", {"on": True})
    left_behind = propose(bob, HUGE)
    people.disable_person("bob", by=ada.person)
    assert act(ada, "accept", propose(ada, SMALL)).status_code == 403
    assert act(ada, "accept", left_behind).json()["status"] == "open"
    assert in_force() == []


def test_a_proposal_whose_base_has_moved_undoes_nothing(admins):
    ada, bob = admins
    adding, clashing = propose(ada, LARGE, SMALL), propose(ada, LARGE | {"approvals": 3})
    page = OpenForm(bob.person, f"/policy/proposals/{adding}", "based_on")
    act(ada, "accept", propose(bob, LARGE | {"approvals": 2}, HUGE))
    assert act(bob, "accept", adding).status_code == 409
    assert page.save(action="accept", comment="Fine").status_code == 409
    assert (page["comment"], page.save(action="accept").status_code) == ("Fine", 302)
    assert in_force() == [LARGE | {"approvals": 2}, SMALL, HUGE]

    assert "large: approvals" in act(bob, "accept", clashing, based_on=3).json()["detail"]
    revision = OpenForm(ada.person, f"/policy/file?proposal={clashing}", "note")
    assert revision.save().status_code == 409
    revision.save("mine")
    act(bob, "accept", Proposal.objects.open().get().pk)
    assert in_force() == [LARGE | {"approvals": 3}, SMALL, HUGE]


def test_the_author_withdraws_and_another_admin_declines_with_a_reason(admins):
    ada, bob = admins
    first, second = propose(ada, SMALL), propose(ada, HUGE)
    assert act(bob, "withdraw", first).status_code == 403
    assert act(ada, "decline", second, comment="No").status_code == 403
    assert act(bob, "decline", second, comment=" ").status_code == 422
    act(ada, "withdraw", first)
    act(bob, "decline", second, comment="Too strict")
    assert "withdrawn by ada" in act(bob, "accept", first).text
    assert "declined by bob" in act(bob, "accept", second).text
    assert "Too strict" in mailbox.unread(ada.person)[0].text
    assert (in_force(), ada.get("policy/proposals", status="open").json()["items"]) == ([LARGE], [])


def test_of_an_acceptance_and_a_withdrawal_at_once_one_wins(admins):
    ada, bob = admins
    number = propose(ada, SMALL)

    def close(action, person):
        try:
            return action(number, by=person).status
        except Conflict:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        done = pool.map(close, [closing.accept, closing.withdraw], [bob.person, ada.person])
        [status] = filter(None, done)
    assert in_force() == ([SMALL] if status == "accepted" else [LARGE])
