"""A control whose name matches nothing says so, and offers the nearest name."""

import html
import re

import pytest

from agentconsole import Customer
from agentconsole.core.problems import NotFound
from interventions.controls import pauses
from interventions.models import Pause
from interventions.policy import cautions, store
from interventions.retention.models import LegalHold
from tests.agents.rebates import rebates
from tests.harness.forms import OpenForm


@pytest.fixture
def admin(console, client):
    console.start(rebates, "20", customer=Customer("c-55"))
    client.force_login(console.person("admin").user)
    return console.person("admin")


@pytest.mark.parametrize(
    ("scope", "name", "offer"),
    [("tool", "Re-bate", "'rebate'"), ("agent", "rebate", "the tool 'rebate'")],
)
def test_the_board_pauses_an_unknown_name_only_when_told_to(admin, client, scope, name, offer):
    typed = {"scope": scope, "name": name}
    assert f"Did you mean {offer}?" in html.unescape(client.post("/team/pause", typed).text)
    assert not Pause.objects.exists()
    client.post("/team/pause", typed | {"anyway": "on"})
    board = client.get("/team").text
    assert ("may hold nothing back" in board, "Its calls wait" in board) == (True, False)


def test_the_api_pauses_any_name_and_warns_until_it_has_been_seen(admin, api_as):
    supervisor = api_as("supervisor")
    assert (
        "'wire'" in supervisor.post("pauses", {"scope": "tool", "name": "wire"}).json()["warning"]
    )
    supervisor.post("pauses/resume", {"scope": "tool", "name": "wire"})
    call = {"agent": "far", "conversation": "c", "key": "k", "tool": "wire", "args": {}}
    api_as("service").post("interrupts", call)
    for scope, name in (("tool", "wire"), ("agent", "far"), ("tool", "rebate")):
        assert supervisor.post("pauses", {"scope": scope, "name": name}).json()["warning"] is None


def test_a_hold_or_an_erasure_for_an_unknown_customer_offers_the_nearest(admin, api_as):
    form, api = OpenForm(admin, "/retention", "reason"), api_as("admin")
    assert "mean 'c-55'?" in html.unescape(form.save(customer="C-55", reason="A case").text)
    assert not LegalHold.objects.exists()
    assert "covers nothing yet" in form.told(form.save(anyway="on"))
    for customer, warned in (("c-56", True), ("c-55", False)):
        placed = api.post("holds", {"customer": customer, "reason": "A case"}).json()
        assert bool(placed["warning"]) == warned
    assert "mean 'c-55'?" in api.post("erasures", {"customer": "c-555"}).json()["detail"]
    assert "mean 'admin'?" in api.get("people/admn").json()["detail"]


def test_a_misspelt_skill_is_pointed_out_on_the_person_and_on_the_rule(console, queue, admin):
    queue.rules({"skill": "finance"}, {"approver": "'legal' in person.skills"})
    form = OpenForm(admin, f"/people/{console.person().name}", "skills")
    told = html.unescape(form.told(form.save(skills="finanse, Legal")))
    assert re.findall(r"No rule asks.*?\?", told) == [
        "No rule asks for the skill 'finanse'. Did you mean 'finance'?"
    ]
    said = [each.message for each in cautions.about(store.current().rules)]
    assert "Nobody has the skill 'finance' yet. Did you mean 'finanse'?" in said


def test_resuming_a_misspelt_name_offers_the_one_that_is_paused(admin):
    pauses.pause("tool", "issue_refund", by=admin)
    with pytest.raises(NotFound, match="Did you mean 'issue_refund'"):
        pauses.resume("tool", "issue-refund", by=admin)
