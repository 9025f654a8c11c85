"""Routing, escalation, pauses, storms and webhooks stay inside a team."""

import json

import pytest

from agentconsole import Agent
from agentconsole.accounts import people
from agentconsole.accounts.models import Membership
from agentconsole.accounts.teams import changes as teams
from agentconsole.accounts.teams.lookup import find_team
from agentconsole.core.problems import Invalid, NotFound
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import ModelError
from interventions.controls import breakers, pauses
from interventions.routing import assignment
from interventions.webhooks.models import Delivery
from sessions import actions

REFUND = json.dumps({"tool": "refund", "args": {"order_id": "7", "amount": "50"}})
OUTSIDE = {"conversation": "c", "key": "k", "tool": "t", "args": {}}


@pytest.fixture(autouse=True)
def floor(console, queue):
    """`north` and `south` are a team and its agent, and `support` has no team.

    Names that end in 1 are on north, and in 2 on south. Each team also has a desk, which passes
    its work to `support` as a sub-agent.
    """
    for number, name in enumerate(("north", "south"), 1):
        console.add(Agent(name=name, model=queue.model, tools=queue.tools))
        script = ScriptedModel([call("support", task=REFUND), "Done."])
        console.add(Agent(name=f"{name}-desk", model=script, tools=[queue.agent]))
        staff = [console.person(f"{role}{number}").name for role in ("operator", "supervisor")]
        teams.add_team(name, [name, f"{name}-desk"], staff, by=None)


@pytest.fixture
def ask(console):
    """Have an agent ask for a refund, and return the request."""

    def ask(agent):
        console.start(agent, REFUND)
        return console.requests()[-1]

    return ask


@pytest.fixture
def held(console, queue):
    """Return those of the agents whose refund a pause holds."""

    def held(*agents):
        queue.rules({"then": "allow"})
        found = []
        for agent in agents:
            paid = len(queue.paid)
            session = console.start(agent, REFUND)
            console.settle(actions.cancel(session.id, by=console.person("admin")))
            found += [agent] * (len(queue.paid) == paid)
        return found

    return held


def test_a_request_is_routed_only_within_its_roots_team(queue, ask):
    queue.on_duty("operator2")
    queue.on_duty("admin", teams=["south"], capacity=1)
    own, delegated = ask("north"), ask("north-desk")
    assert [queue.assignee(each) for each in (own, delegated)] == [None, None]
    assert queue.assignee(ask("support")) in ("operator2", "admin")

    queue.on_duty("operator1")
    assert [queue.assignee(each) for each in (own, delegated)] == ["operator1"] * 2


def test_a_request_cannot_be_assigned_out_of_its_team(console, ask, visitors):
    request, supervisor = ask("north"), console.person("supervisor1")
    with pytest.raises(Invalid, match="operator2 may not see"):
        assignment.assign(request.id, to=console.person("operator2"), by=supervisor)
    console.person("operator")  # on no team
    offered = visitors.browser("supervisor1").get(f"/inbox/{request.id}").context["colleagues"]
    assert offered == ["operator1", "supervisor1"]


def test_an_escalation_goes_to_the_teams_supervisors_and_else_to_the_admins(console, queue, ask):
    def told(request, by):
        assignment.escalate(request.id, by=console.person(by), note="Fraud?")
        names = ("supervisor1", "supervisor2", "operator2", "admin")
        return [n for n in names if request.id in [each.interrupt_id for each in queue.notices(n)]]

    console.person("admin", teams=["south"])
    people.update_person("operator2", skills=["fraud"], by=None)
    queue.rules({"escalate_to": "fraud", "deadline": "1h", "on_timeout": "escalate"})
    assert told(ask("north"), "operator1") == ["supervisor1"]
    assert told(ask("north"), "supervisor1") == ["admin"]


@pytest.mark.parametrize(
    "leave",
    [
        lambda: people.update_person("operator1", teams=[], by=None),
        lambda: teams.remove_member(find_team("north").pk, "operator1", by=None),
        lambda: teams.add_agent(find_team("south").pk, "north", move=True, by=None),
    ],
)
def test_someone_who_leaves_a_team_loses_its_requests_at_once(console, queue, ask, visitors, leave):
    own, shared = ask("north"), ask("support")
    for request in (own, shared):
        assignment.claim(request.id, by=console.person("operator1"))
    leave()
    assert [queue.assignee(each) for each in (own, shared)] == [None, "operator1"]
    assert visitors.program("operator1").get(f"interrupts/{own.id}").status_code == 404


def test_the_sweeper_frees_the_requests_if_a_crash_followed_the_change(console, queue, ask):
    own, by_admin = ask("north-desk"), ask("north")
    assignment.claim(own.id, by=console.person("operator1"))
    assignment.claim(by_admin.id, by=console.person("admin"))
    Membership.objects.all().delete()
    queue.wait(1)
    assert [queue.assignee(each) for each in (own, by_admin)] == [None, "admin"]


def test_an_agent_that_moves_is_routed_to_its_new_team(queue, ask):
    queue.on_duty("operator2")
    request = ask("north")
    teams.add_agent(find_team("south").pk, "north", move=True, by=None)
    queue.wait(1)
    assert queue.assignee(request) == "operator2"


def test_an_approval_and_a_grant_lapse_when_their_giver_leaves_the_team(console, queue, ask):
    granted = ask("north")
    console.decide(granted, by="operator1", grant=True)
    queue.rules({"approvals": 2, "when": "args.order_id == '8'"})
    half = console.request(console.start("north", REFUND.replace("7", "8")))
    console.decide(half, by="operator1")
    people.update_person("operator1", teams=[], by=None)

    console.decide(half, by="supervisor1")
    console.send(granted.session, REFUND, by=console.person("supervisor1"))
    assert (queue.paid, len(console.requests())) == ([50], 2)


@pytest.mark.parametrize(("scope", "name"), [("tool", "refund"), ("allow_rules", "")])
def test_a_supervisors_pause_covers_only_what_their_team_sees(console, held, visitors, scope, name):
    north, south = visitors.program("supervisor1"), visitors.program("supervisor2")
    switch = {"scope": scope, "name": name}
    assert north.post("pauses", switch).json()["teams"] == ["north"]
    agents = ("north", "north-desk", "support", "south", "south-desk")
    assert held(*agents) == ["north", "north-desk", "support"]
    assert south.get("pauses").json()["items"] == []
    assert south.post("pauses/resume", switch).status_code == 404

    south.post("pauses", switch)
    north.post("pauses/resume", switch)
    assert held("north", "south") == ["south"]


def test_pausing_a_shared_sub_agent_leaves_another_teams_use_of_it_alone(console, held, visitors):
    pauses.pause("agent", "support", by=console.person("supervisor1"))
    assert held("support", "north-desk", "south-desk") == ["support", "north-desk"]
    switch = {"scope": "agent", "name": "support"}
    assert visitors.program("supervisor2").post("pauses/resume", switch).status_code == 403
    with pytest.raises(NotFound):
        pauses.pause("agent", "south", by=console.person("supervisor1"))


def test_an_admin_pauses_every_team_or_one_and_no_supervisor_undoes_it_for_all(held, visitors):
    admin, north = visitors.program("admin"), visitors.program("supervisor1")
    switch = {"scope": "tool", "name": "refund"}
    admin.post("pauses", switch | {"team": "south"})
    assert held("north", "south") == ["south"]
    everywhere = admin.post("pauses", switch).json()
    assert "ask an admin" in north.post("pauses/resume", switch).json()["detail"]
    assert held("north", "south") == ["north", "south"]
    admin.post("pauses/resume", switch | {"id": everywhere["id"]})
    assert held("north", "south") == ["south"]


def test_a_pause_of_two_teams_is_resumed_by_each_for_itself(console, held):
    pauses.pause("tool", "refund", by=console.person("supervisor3", teams=["north", "south"]))
    pauses.resume("tool", "refund", by=console.person("supervisor1"))
    assert held("north", "south") == ["south"]


def test_a_paused_agent_stays_paused_in_its_new_team_and_meets_that_teams_pauses(console, held):
    pauses.pause("agent", "north", by=console.person("supervisor1"))
    pauses.pause("tool", "refund", by=console.person("supervisor2"))
    teams.update_team(find_team("south").pk, agents=["north", "north-desk"], move=True, by=None)
    assert held("north-desk") == ["north-desk"]
    pauses.resume("tool", "refund", by=console.person("supervisor2"))
    assert held("north", "north-desk") == ["north"]
    pauses.resume("agent", "north", by=console.person("supervisor2"))
    assert held("north") == []


def test_one_teams_storm_in_a_shared_sub_agent_holds_back_no_other_request(queue, ask):
    queue.rules({"storm": "2 per 1m"})
    queue.on_duty("operator2")
    burst = [ask("north-desk") for _ in range(3)]
    other = ask("south-desk")
    assert all(queue.fresh(each).storm_id for each in burst)
    assert (other.storm_id, queue.assignee(other)) == (None, "operator2")


@pytest.mark.parametrize(("agent", "paid"), [("south", [50, 50]), ("*", [50])])
def test_a_budget_is_shared_only_if_its_rule_covers_both_teams(console, queue, agent, paid):
    budget = {"sum": "args.amount", "max": 60, "per": "1d", "by": "all"}
    rule = {"then": "allow", "budget": budget}
    queue.rules(rule | {"agent": agent}, *[rule | {"agent": "north"}] * (agent == "south"))
    for name in ("north", "south"):
        console.start(name, REFUND)
    assert queue.paid == paid


def test_a_breaker_is_shown_to_a_team_once_it_concerns_their_work(console):
    model = ScriptedModel(lambda request: ModelError("Down", transient=True))
    for name in ("north", "south"):
        console.add(Agent(name=name, model=model))
    for _ in range(6):
        console.start("north")

    def shown():
        return [len(breakers.open_now(by=console.person(f"supervisor{n}"))) for n in (1, 2)]

    assert shown() == [1, 0]
    console.start("south")
    assert shown() == [1, 1]


def test_the_board_has_a_teams_own_people_and_counts_only_its_requests(console, ask, visitors):
    both = console.person("operator3", teams=["north", "south"])
    assignment.claim(ask("south").id, by=both)
    north = visitors.program("supervisor1")
    loads = {each["name"]: each["load"] for each in north.get("team").json()["members"]}
    assert loads == {"operator1": 0, "operator3": 0, "supervisor1": 0}
    assert north.call("PATCH", "people/operator3", capacity=2).json()["teams"] == ["north"]


def test_a_bound_service_uses_only_its_own_agents(console, visitors):
    bot = visitors.program("service")
    earlier = console.start("south", REFUND)
    people.update_person("service", agents=["north-desk", "far"], by=None)

    def statuses(agent):
        started = bot.post("sessions", {"agent": agent, "message": REFUND})
        proposed = bot.post("interrupts", OUTSIDE | {"agent": agent, "key": agent})
        return started.status_code, proposed.status_code

    assert statuses("north-desk") == (201, 201)
    assert statuses("south") == statuses("support") == statuses("nothing") == (403, 403)
    assert bot.post(f"sessions/{earlier.id}/messages", {"text": "Hi"}).status_code == 404
    console.settle()
    assert {each["agent"] for each in bot.get("sessions").json()["items"]} == {
        "north-desk",
        "support",  # as its sub-agent
    }


def test_to_a_supervisor_another_teams_agent_does_not_exist(visitors):
    refused = visitors.program("supervisor1").post("sessions", {"agent": "south", "message": "Hi"})
    assert refused.status_code == 422
    assert refused.json()["detail"].count("south") == 1  # as it was typed, and in no suggestion


def test_a_teams_webhook_hears_only_of_that_team(ask, add_webhook, deliver, receiver, visitors):
    admin = visitors.program("admin")
    webhook = add_webhook(team="north", events=["interrupt.opened"])
    for agent in ("south", "support", "south-desk", "north-desk"):
        request = ask(agent)
    deliver(1, after=600)
    assert [each.body["data"]["interrupt_id"] for each in receiver.posts] == [str(request.id)]
    assert Delivery.objects.count() == 1

    route = f"webhooks/{webhook.pk}"
    assert admin.call("PATCH", route, label="x").json()["team"] == "north"
    assert "Did you mean 'south'?" in admin.call("PATCH", route, team="suoth").text
    assert admin.call("PATCH", route, team=None).json()["team"] is None


def test_a_retry_is_withheld_once_its_agent_has_left_the_team(ask, add_webhook, deliver, receiver):
    add_webhook(team="north", events=["interrupt.opened"])
    receiver.status = 500
    ask("north")
    deliver(1, after=600)
    teams.add_agent(find_team("south").pk, "north", move=True, by=None)
    [delivery] = deliver(2, after=60)
    assert (len(receiver.posts), delivery.status) == (1, "failed")
