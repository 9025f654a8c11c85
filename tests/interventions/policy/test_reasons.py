"""The reasons that an admin sets for rejecting."""

import pytest

from agentconsole.audit.models import Entry
from interventions.policy.reasons import lists
from tests.agents.rebates import rebates
from tests.harness.forms import OpenForm

EDIT = "/policy/reasons/list"


def test_a_reviewer_is_offered_the_admins_reasons_and_the_agent_reads_one(console, client):
    form = OpenForm(console.person("admin"), EDIT, "reasons")
    form.save(tool=" rebate ", reasons="No  <b>receipt</b>.\r\n\r\nToo late.\r\nToo late.\r\n")
    request = console.request(session := console.start(rebates, "20"))
    client.force_login(console.person("operator").user)
    panel = client.get(f"/inbox/{request.id}")
    assert panel.context["reasons"] == ("No <b>receipt</b>.", "Too late.")
    assert "<b>receipt" not in panel.text
    decision = {"action": "reject", "reason": "Too late.", "revision": request.revision}
    client.post(f"/inbox/{request.id}/decision", decision)
    assert "Too late." in str(console.results(console.settle(session)))
    entry = Entry.objects.get(action="reasons.changed")
    assert (entry.actor, entry.details.subject) == ("admin", "Reasons for rebate of any agent")


def test_the_most_specific_list_is_used_and_removing_it_uncovers_the_next(api_as):
    admin = api_as("admin")
    scopes = [("rebates", "rebate"), ("", "rebate"), ("", "reb*"), ("rebates", ""), ("", "")]
    for agent, tool in reversed([*scopes, ("far", "wire")]):
        body = {"agent": agent, "tool": tool, "reasons": [f"{agent}/{tool}"]}
        admin.put("rejection-reasons", body | {"outside": agent == "far"})
    assert len(admin.get("rejection-reasons").json()["items"]) == 6
    for agent, tool in scopes:
        assert lists.for_call("rebates", "rebate") == (f"{agent}/{tool}",)
        admin.put("rejection-reasons", {"agent": agent, "tool": tool, "reasons": []})
    assert lists.for_call("rebates", "rebate") == lists.BUILT_IN


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"tool": "rebat"}, "Did you mean &#x27;rebate&#x27;?"),
        ({"agent": "Rebates"}, "Did you mean &#x27;rebates&#x27;?"),
        ({"reasons": " \n"}, "at least one"),
        ({"reasons": "ok\n" + "x" * 201}, "Reason 2 is over 200"),
        ({"reasons": "\n".join(map(str, range(21)))}, "at most 20"),
    ],
)
def test_a_mistake_is_named_and_the_text_is_kept(console, typed, error):
    form, typed = OpenForm(console.person("admin"), EDIT, "reasons"), {"reasons": "No."} | typed
    page = form.save(**typed).text
    assert error in page
    assert "New list of reasons" in page
    assert "Remove the list" not in page
    assert '<input type="text" name="tool"' in page
    assert (form["reasons"], lists.all_lists(by=console.person("admin"))) == (typed["reasons"], [])


def test_a_new_list_or_a_stale_removal_does_not_overwrite_a_list(console):
    admin = console.person("admin")
    lists.set_reasons(["One."], tool="rebate", by=admin)
    adding, removing = (OpenForm(admin, EDIT + q, "reasons") for q in ("", "?tool=rebate"))
    refused = adding.save(tool="rebate", reasons="Two.")
    assert (refused.status_code, "there is already a list" in refused.text) == (409, True)
    adding.save("mine")
    assert (removing.save(remove="").status_code, lists.stored("", "rebate")) == (409, ["Two."])
    removing.save("mine", remove="")
    assert lists.stored("", "rebate") == []
