import pytest

from agentconsole.accounts import people
from agentconsole.accounts.teams import changes
from agentconsole.accounts.teams.lookup import find_team
from tests.harness.forms import OpenForm


@pytest.fixture
def admin(queue, console):
    for name in ("operator1", "operator2", "service"):
        console.person(name)
    return console.person("admin")


def state(name):
    team = find_team(name)
    return team.agent_names, team.member_names


def test_a_team_is_added_renamed_emptied_and_removed(admin):
    form = OpenForm(admin, "/teams/new", "name")
    typed = {"agents": ["support"], "other_agents": " suport \r\n", "members": ["operator1"]}
    assert "Did you mean &#x27;support&#x27;?" in form.told(form.save(name="North", **typed))
    assert form.save(name="North", **typed).status_code == 302  # a double click
    assert state("north") == (["suport", "support"], ["operator1"])

    path = f"/teams/{find_team('north').pk}"
    assert "still has" in form.told(form.client.post(f"{path}/remove"))
    form = OpenForm(admin, path, "name")
    told = form.told(form.save(name="Fern", agents=[], members=[]))
    assert "All staff now see the work of suport, support." in told
    assert state("fern") == ([], [])
    assert "No teams yet" in form.told(form.client.post(f"{path}/remove"))


def test_another_teams_agent_moves_only_when_that_is_asked_for(admin):
    changes.add_team("North", ["support"], by=None)
    form = OpenForm(admin, "/teams/new", "name")

    assert "belongs to the team North" in form.save(name="South", agents=["support"]).text
    form.save(move="on")

    assert (state("north"), state("south")) == (([], []), (["support"], []))


def test_a_stale_page_undoes_nobody_elses_change(admin):
    team = changes.add_team("North", ["support"], ["operator1", "operator2"], by=None)
    people.disable_person("operator2", by=None)
    teams_page = OpenForm(admin, f"/teams/{team.pk}", "name")
    persons_page = OpenForm(admin, "/people/operator1", "capacity")
    changes.update_team(team.pk, name="Fern", agents=["support", "far"], by=None)

    persons_page.save(capacity=2)
    assert state("fern")[1] == ["operator1", "operator2"]
    changes.remove_member(team.pk, "operator1", by=None)
    teams_page.save(members=[*teams_page.fields["members"], "admin"])
    assert state("fern") == (["far", "support"], ["admin", "operator2"])


def test_a_persons_teams_are_set_on_their_page(admin):
    before_teams = OpenForm(admin, "/people/operator1", "capacity")
    changes.add_team("North", members=["operator1"], by=None)
    before_teams.save(capacity=2)
    assert state("north")[1] == ["operator1"]

    OpenForm(admin, "/people/operator1", "capacity").save(teams=[])
    invited = {"name": "nina", "role": "operator", "teams": ["North"]}
    before_teams.client.post("/people/+new", invited)
    assert state("north")[1] == ["nina"]


def test_a_service_is_bound_to_agents_on_its_page(admin):
    form = OpenForm(admin, "/people/service", "capacity")
    assert "No agent named" in form.told(form.save(agents=["support"], other_agents="far"))
    assert people.find_person("service").agents == ["far", "support"]

    OpenForm(admin, "/people/service", "capacity").save(capacity=1)
    assert people.find_person("service").agents == ["far", "support"]
    OpenForm(admin, "/people/service", "capacity").save(agents=[])
    assert people.find_person("service").agents is None
