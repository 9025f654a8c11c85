from datetime import timedelta

import pytest

from agentconsole import Customer, File
from agentconsole.accounts import invitations, tokens
from agentconsole.accounts.teams import changes as teams
from agentconsole.audit.models import Entry
from agentconsole.core import clock
from interventions.models import Grant, Storm
from interventions.quality.spot_checks import flagging
from interventions.retention import legal_holds
from interventions.webhooks.models import Delivery
from sessions.log import events
from sessions.log.reading import read_events
from tests.agents.bookkeeper import bookkeeper


@pytest.fixture
def make_world(console, visitors, add_webhook, receiver):
    """One of everything that a path can name, all about a session of the given agent.

    That is the work of the team north. `supervisor9` is on the team south.
    """

    def make_world(agent):
        admin, owner = visitors.person("admin"), visitors.program("service")
        for name in ("operator", "operator2", "supervisor", "supervisor9"):
            visitors.person(name)
        north = ["operator", "operator2", "supervisor"]
        team = teams.add_team("north", [agent.name, "far"], north, by=admin)
        teams.add_team("south", ["southern"], ["supervisor9"], by=admin)
        webhook = add_webhook()
        console.add(bookkeeper)
        rule = {"name": "quiet", "agent": "bookkeeper", "then": "deny", "when": "false"}
        assert visitors.program("admin").call("PUT", "policy", rules=[rule]).status_code == 200
        session = console.start(agent, customer=Customer("c-1"), files=[File("a.txt", b"a")])
        request = console.requests(session)[0]
        for _ in range(4):
            console.start(agent)
        console.decide(console.requests()[-1], "reject")
        console.decide(ran := console.requests()[-1], by="operator2")
        check = flagging.flag(ran.session_id, ran.call_id, by=visitors.person("operator"))
        outside = {"agent": "far", "conversation": "c", "key": "k", "tool": "t", "args": {}}
        ends_at = clock.now() + timedelta(hours=1)
        grant = Grant.objects.create(session=session, interrupt=request, by=admin, ends_at=ends_at)
        tokens.create_token(spare := visitors.person("operator2"))
        results = read_events(session.id, types=[events.CallFinished])
        return {
            "session": session.id,
            "request": request.id,
            "team": team.pk,
            "file": session.files.get().key,
            "result": results[0].seq if results else 1,
            "outside": owner.post("interrupts", outside).json()["id"],
            "spot_check": check.id,
            "checked_session": ran.session_id,
            "checked_call": ran.call_id,
            "storm": Storm.objects.get().pk,
            "grant": grant.pk,
            "webhook": webhook.pk,
            "delivery": Delivery.objects.filter(session=session)[0].pk,
            "receiver": receiver.url,
            "hold": legal_holds.place_hold(customer="c-2", reason="A case", by=admin).pk,
            "token": spare.tokens.get().pk,
            "invitation": invitations.invite(spare.name, by=admin).link.rpartition("/")[2],
            "entry": Entry.objects.filter(session_id=session.id).latest("seq").seq,
        }

    return make_world
