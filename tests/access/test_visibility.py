"""Plants a marker in one team's work, and finds it in no response, frame or email of another.

The routes come from routes.txt, which `test_every_route.py` keeps complete. So a new route that
reads sessions or requests without `visible_to` fails here.
"""

import ast
import asyncio
import re
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from agentconsole import Agent, Customer, File, tool
from agentconsole.accounts import sockets
from agentconsole.accounts.credentials import Credential
from agentconsole.accounts.models import Token
from agentconsole.accounts.roles import PERMISSIONS, Permission
from agentconsole.accounts.teams import changes as teams
from agentconsole.core import clock, jobs
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import ModelError
from interventions.controls import pauses
from interventions.inbox.live.hub import watching
from interventions.inbox.live.listings import View
from interventions.inbox.live.queue_snapshot import Subscription
from interventions.inbox.queries.inbox import Filters
from interventions.insights.prediction import reservations
from interventions.models import Notice
from interventions.policy import changes as policy
from interventions.policy import store
from interventions.policy.files import write_rules
from interventions.policy.rules import Rule
from interventions.quality.models import SpotCheck
from interventions.quality.second_opinion.costs import COUNT_COST
from interventions.quality.second_opinion.job import SECOND_OPINION
from interventions.quality.second_opinion.models import Opinion
from interventions.quality.spot_checks import flagging, verdicts
from interventions.routing import assignment
from sessions import actions
from sessions.models import Session
from tests.access.callers import TRACES_OF_READING, Caller
from tests.access.table import Row, rows
from tests.agents.bookkeeper import credit_invoice
from tests.harness.opinions import answer as opinion
from tests.harness.stack import ROOT
from tests.interventions.gateway.conftest import Served

SECRET = "zanzibar"  # the marker: it names a team, its agent, tool and lead, and is in its work
# A form's two keys, and the job queue's length, which describes the whole installation.
MAY_DIFFER = re.compile(r'\b[A-Za-z0-9]{64}\b|name="once" value="\S+"|agentconsole_due_jobs.*')

CREDIT = call(credit_invoice, invoice="A", amount=1)
biller = Agent(name="biller", model=ScriptedModel([CREDIT, "Done."]), tools=[credit_invoice])


@tool(effect="read", name=SECRET)
def failing_tool() -> str:
    raise OSError(SECRET)


def add_secret_team(*members, agent=SECRET):
    return teams.add_team(SECRET, [agent, "billing"], members, by=None)


@pytest.fixture
def frozen_clock(monkeypatch):
    moment = datetime.now(UTC)

    class Frozen(datetime):
        @classmethod
        def now(cls, tz=None):
            return moment

    monkeypatch.setattr(clock, "datetime", Frozen)


def caller(visitors, name):
    cookies = {key: morsel.value for key, morsel in visitors.browser(name).cookies.items()}
    return Caller(cookies, visitors.program(name).headers)


def do_hidden_work(console):
    """The hidden agent asks itself, and through `biller`, which is also a visible agent."""
    lead = console.person(f"{SECRET}-lead", "supervisor", teams=[SECRET], skills=[SECRET])
    about = {
        "customer": Customer("c-1", SECRET),  # the same customer as in the visible work
        "metadata": {SECRET: SECRET},
        "files": [File(SECRET, SECRET.encode())],
    }
    own = call(credit_invoice, invoice=SECRET, amount=2)
    script = ScriptedModel([[own, call("biller", task=SECRET)], "Done."])
    objector = ScriptedModel([opinion("reject", SECRET)], name=SECRET)
    agent = Agent(
        name=SECRET, model=script, tools=[credit_invoice, biller], second_opinion=objector
    )
    earlier = {each.id for each in console.requests()}
    sessions = [console.start(agent, SECRET, **about) for _ in range(8)]
    requests = [each for each in console.requests() if each.id not in earlier]
    jobs.run_due(SECOND_OPINION)
    assert Opinion.objects.objections().exists()
    checker = console.person(f"{SECRET}-checker", "supervisor", teams=[SECRET])
    for name in (SECRET, "biller"):
        modified, rejected, escalated, *_ = (each for each in requests if each.agent == name)
        console.decide(modified, "modify", args={"invoice": SECRET, "amount": 3}, by=lead)
        check = flagging.flag(modified.session_id, modified.call_id, by=lead, comment=SECRET)
        SpotCheck.objects.filter(id=check.id).update(share=1)
        if name == SECRET:
            verdicts.give(check.id, "wrong", by=checker, comment=SECRET)
        console.decide(rejected, "reject", comment=SECRET, by=lead)
        assignment.escalate(escalated.id, by=lead, note=SECRET)
    console.settle(actions.fork(Session.objects.filter(parent=sessions[0]).get().id, by=lead))
    reservations.reserve(sessions[0].id, by=lead)
    console.settle(actions.take_over(sessions[-1].id, by=lead))
    jobs.run_due(COUNT_COST)
    gateway = Served(console, [credit_invoice], hold_seconds=0)
    gateway.call(
        "credit_invoice", {"invoice": SECRET, "amount": 4}, headers={"X-Conversation-Id": SECRET}
    )
    assert console.requests(Session.objects.get(agent="billing"))
    broken = Agent(name=SECRET, model=ScriptedModel([ModelError(SECRET)]))
    assert console.start(broken, SECRET).status == "failed"
    crashing = Agent(name=SECRET, model=ScriptedModel([call(SECRET), "No."]), tools=[failing_tool])
    for _ in range(6):  # opens its breaker
        console.start(crashing)
    for scope, name in (("agent", SECRET), ("tool", "credit_invoice"), ("allow_rules", "")):
        pauses.pause(scope, name, by=lead, note=SECRET)


def add_hidden_rules(console):
    """Rules about the hidden agent, and a budget that the visible requests show."""
    console.add(Agent(name=SECRET, model=ScriptedModel([]), tools=[credit_invoice, biller]))
    budget = {"sum": "args.amount", "max": 100, "per": "30d"}
    hidden = {"agent": SECRET, "tool": "credit_invoice", "then": "allow"}
    own = {"when": "args.amount == 5", "spot_check": "100%", "max_error": "1%"}
    rules = [
        hidden | own | {"name": SECRET, "budget": budget | {"by": "customer"}},
        hidden | {"name": f"{SECRET}-shadow", "shadow": True},
        hidden
        | {"name": "all", "agent": "*", "when": "false", "budget": budget | {"by": "session"}},
    ]
    policy.save([Rule.read(each) for each in rules], by="a test")


def have_hidden_rule_demoted(console):
    script = ScriptedModel([call(credit_invoice, invoice=SECRET, amount=5), "Done."])
    agent = Agent(name=SECRET, model=script, tools=[credit_invoice])
    for _ in range(3):
        console.start(agent, customer=Customer("c-1", SECRET))
    for check in SpotCheck.objects.filter(rule=SECRET):
        verdicts.give(check.id, "wrong", by=console.person("supervisor2"), comment=SECRET)
    assert SECRET in store.current().demoted


def test_hidden_work_changes_no_answer_of_any_route(frozen_clock, make_world, console, visitors):
    """This compares whole answers, so it also finds a count or a figure that includes too much."""

    def answers(name):
        found, client = {}, callers[name]
        for method, path, body in reads:
            answer = client.send(method, path, body)
            assert answer.status_code != 500, path
            content = b"" if answer.streaming else answer.content
            found[method, path] = MAY_DIFFER.sub("", content.decode())
        return found

    table = [row for row in rows(make_world(biller)) if "supervisor" in row.allowed]
    reads = [
        (row.method, row.path, row.body)
        for row in table
        if (row.method == "GET" or row.path.endswith("/trial"))
        and not row.path.startswith(("/accounts/", "/api/v1/openapi.json"))
    ]
    searched = ("/inbox", "/inbox/history", "/sessions", "/api/v1/sessions")
    reads += [("GET", f"{path}?q={SECRET}", {}) for path in searched]
    figures = ("/insights", "/insights/quality", "/insights/draws", "/api/v1/insights/error-rates")
    reads += [("GET", f"{path}?agent={SECRET}", {}) for path in figures]
    lists = (
        "/spot-checks?tab=wrong",
        "/spot-checks?tab=flagged",
        "/api/v1/spot-checks?status=wrong",
    )
    leads = (f"/insights/person?name={SECRET}-lead", f"/api/v1/insights/people/{SECRET}-lead")
    reads += [("GET", path, {}) for path in (*lists, *leads)]
    misspelt = [{"name": "r", "then": "ask", key: SECRET[:-1]} for key in ("agent", "tool")]
    table += [Row("POST", "/api/v1/insights/trial", {}, {"rules": [each]}) for each in misspelt]
    drafts = [{"source": write_rules([Rule.read(each)])} for each in misspelt]
    drafts += [{"replacing": "", "name": "r", "then": "ask"}, {"source": "", "based_on": "0"}]
    table += [Row("POST", "/policy/trial", {}, each) for each in drafts]
    console.person("supervisor2", teams=["north"])
    add_secret_team("supervisor2")
    add_hidden_rules(console)
    callers = {name: caller(visitors, name) for name in ("supervisor", "supervisor2")}
    before = {name: answers(name) for name in callers}

    have_hidden_rule_demoted(console)
    do_hidden_work(console)

    changed = {
        name: [key[1] for key, text in answers(name).items() if text != before[name][key]]
        for name in callers
    }
    assert changed["supervisor"] == []
    assert len(changed["supervisor2"]) >= 25  # someone on both teams does notice
    assert {*lists, *leads, "/api/v1/insights/error-rates"} <= {*changed["supervisor2"]}
    leaks = []
    for row in table:  # also the answers to changes, and their refusals
        if row.method != "WS":
            answer = callers["supervisor"].send(row.method, row.path, row.body)
            leaks += [row.path] * (SECRET in f"{answer.getvalue()} {answer.headers}".lower())
    assert leaks == []


def test_a_hidden_id_is_treated_like_an_unknown_one(make_world, visitors):
    world = make_world(biller)
    unknown = dict.fromkeys(
        ("session", "request", "outside", "spot_check", "checked_session"), uuid4()
    )
    unknown |= dict.fromkeys(("storm", "grant"), 10**6)
    client, wrong = caller(visitors, "supervisor9"), []
    for hidden, absent in zip(rows(world), rows(world | unknown), strict=True):
        if hidden != absent and hidden.method != "WS":
            expected = client.send(absent.method, absent.path, absent.body)
            answer = client.send(hidden.method, hidden.path, hidden.body)
            is_same = answer.status_code == expected.status_code
            is_same &= len(answer.content) == len(expected.content) or "storms" in hidden.path
            if not is_same or client.written - TRACES_OF_READING:
                wrong.append(f"{hidden.method} {hidden.path}: {answer.status_code}")
    assert wrong == []


def test_whoever_may_read_what_is_not_filtered_sees_every_team(visitors):
    add_secret_team()
    for role, permissions in PERMISSIONS.items():
        if permissions & {Permission.READ_AUDIT, Permission.READ_SETTINGS, Permission.ADMINISTER}:
            assert visitors.person(role).visibility.is_everything


def test_hidden_work_is_not_routed_announced_or_emailed(console, queue, mailoutbox):
    console.add(biller)
    for name in ("supervisor", "supervisor2"):
        queue.on_duty(name, email=f"{name}@example.com")
    add_secret_team("supervisor2")
    do_hidden_work(console)
    console.advance(31)  # the storms' digests
    assert {each.assignee.name for each in console.requests() if each.assignee} == {"supervisor2"}
    told = Notice.objects.filter(person__user__username__startswith="supervisor")
    assert {(each.person.name, each.kind) for each in told} >= {("supervisor2", "storm")}
    assert {each.person.name for each in told} == {"supervisor2"}
    assert {each.to[0] for each in mailoutbox} == {"supervisor2@example.com"}


def test_a_notice_is_withheld_once_its_request_is_hidden(console, queue, mailoutbox):
    person = console.person("supervisor", email="supervisor@example.com")
    assignment.escalate(queue.request().id, by=console.person(), note="Fraud?")
    assert len(queue.notices(person.name)) == 1
    add_secret_team(agent="support")
    console.advance(1)
    assert (queue.notices(person.name), mailoutbox) == ([], [])


def test_live_updates_are_shared_only_between_people_who_see_the_same(console, queue):
    def subscription(name):
        view = View(Filters(), 50, None)
        return Subscription(console.person(name), view, request.id)

    async def frames(interests):
        with (
            watching(interests[0]) as (_, first),
            watching(interests[1]) as (_, second),
            watching(interests[2]) as (_, third),
        ):
            async with asyncio.timeout(60):
                for each in (first, second, third):
                    await each.woken.wait()
            assert first.snapshot is third.snapshot is not second.snapshot
            return first.frame(), second.frame()

    request = queue.request(order_id=SECRET)
    add_secret_team(*(console.person(f"operator{n}").name for n in (1, 3)), agent="support")
    whole, narrow = asyncio.run(frames([subscription(f"operator{n}") for n in (1, 2, 3)]))
    for sign in (SECRET, "stamp", '"all":"1"'):
        assert (sign in whole, sign in narrow) == (True, False), sign


def test_a_socket_reconnects_when_what_its_person_sees_changes(console, visitors):
    person = visitors.program("operator").person
    credential = Credential(person, person.visibility, token_id=Token.objects.get().pk)
    assert sockets._close_codes([credential]) == {}
    add_secret_team()
    assert sockets._close_codes([credential]) == {credential: sockets.RECONNECT}


def test_no_page_or_route_queries_a_guarded_table_without_visible_to():
    """This covers the branches that the requests above do not reach."""

    def serves_people(path):
        """Find views, routes and sockets by their code, wherever they have moved."""
        folders = {"pages", "api", "queries", "inbox", "figures"}
        has_routes = re.search(
            r"^@(page|\w*router)\b|\(LiveSocket\)", (root / path).read_text(), re.M
        )
        return has_routes or folders & set(path.parent.parts)

    guarded, root = {"Session", "Interrupt", "Storm", "Notice", "CallRecord"}, ROOT
    exempt = {
        "interventions/inbox/pruning.py",  # the sweeper runs it, for nobody
        "sessions/sockets.py",  # it reads only the session that `admit` has checked
    }
    files = [
        path
        for package in ("sessions", "interventions")
        for path in (root / package).rglob("*.py")
        if serves_people(path.relative_to(root)) and str(path.relative_to(root)) not in exempt
    ]
    assert len(files) > 60
    unguarded = []
    for path in files:
        source = path.read_text()
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Attribute(ast.Attribute(ast.Name(model), "objects"), method):
                    if model in guarded and method != "visible_to":
                        unguarded.append(f"{path.relative_to(root)}:{node.lineno}")
    assert unguarded == []
