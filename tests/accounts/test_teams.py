"""Managing teams through the API and the command line. tests/access/ has what teams hide."""

import pytest

from agentconsole.accounts.models import Team


@pytest.fixture
def admin(visitors, queue):
    """The agent `support` is registered."""
    return visitors.program("admin")


def add(admin, name, *agents, **more):
    return admin.call("POST", "teams", name=name, agents=agents, **more)


def test_a_team_is_added_staffed_renamed_and_audited(admin, visitors, queue):
    operator = visitors.program("operator")
    added = add(admin, "  Sales /  Süd ", "support", " support ")
    assert (added.status_code, added.json()["name"]) == (201, "Sales / Süd")
    assert (added.json()["agents"], added.json()["warnings"]) == (["support"], [])

    admin.call("PATCH", "people/operator", teams=["sales / SÜD"])
    renamed = admin.call("PATCH", "teams/Sales / Süd", name="South").json()
    assert (renamed["name"], renamed["members"]) == ("South", ["operator"])
    assert operator.get("me").json()["teams"] == ["South"]
    assert admin.get("teams").json()["items"] == [renamed]
    assert queue.audit("person.changed")[0]["after"]["teams"] == ["Sales / Süd"]
    assert queue.audit("team.changed")[0]["summary"] == "Changed name"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"name": "NORTH"}, "already a team “North”"),
        ({"name": " .. "}, "at least one letter"),
        ({"name": "a\u202eb"}, "invisible"),
        ({"name": "b", "agents": [" "]}, "1 to 128 characters"),
        ({"name": "b", "agents": ["new", "support"]}, "belongs to the team North"),
        ({"name": "b", "members": ["admn"]}, "Did you mean 'admin'?"),
        ({"name": "b", "members": ["service"]}, "Bind it to its agents"),
    ],
)
def test_a_bad_team_is_refused_whole(admin, visitors, body, said):
    visitors.person("service")
    add(admin, "North", "support")
    refused = admin.call("POST", "teams", **body)
    assert (refused.status_code, said in refused.json()["detail"]) == (422, True)
    assert [(each.name, each.agent_names) for each in Team.objects.all()] == [
        ("North", ["support"])
    ]


def test_a_misspelt_team_changes_nothing_and_the_nearest_is_offered(admin, visitors):
    add(admin, "North")
    visitors.person("operator")
    refused = admin.call("PATCH", "people/operator", teams=["Nroth"], capacity=1)
    assert (refused.status_code, "Did you mean 'North'?" in refused.text) == (422, True)
    assert admin.get("people/operator").json()["capacity"] == 5

    said = visitors.command("user", "add", "nina", "--role=operator", "--team=nort")
    assert (said.exit_code, "Did you mean 'North'?" in said.output) == (1, True)
    assert admin.get("people/nina").status_code == 404


def test_an_unknown_agent_is_accepted_with_a_warning_until_it_has_made_a_call(admin, visitors):
    far, misspelt = add(admin, "North", "Suport", "far").json()["warnings"][::-1]
    assert ("Did you mean 'support'?" in misspelt, "'far'" in far) == (True, True)
    assert "'support'?" in visitors.command("team", "add", "b", "--agent=suport").stderr

    call = {"agent": "far", "conversation": "c", "key": "k", "tool": "t", "args": {}}
    visitors.program("service").post("interrupts", call)
    assert admin.get("teams/north").json()["warnings"] == [misspelt]
    assert admin.call("PATCH", "people/service", agents=["Suport"]).json()["warnings"] == [misspelt]


def test_only_a_person_has_teams_and_only_a_service_has_agents(admin, visitors):
    add(admin, "North")
    visitors.person("service")
    assert admin.call("PATCH", "people/service", teams=["North"]).status_code == 422
    assert admin.call("PATCH", "people/admin", agents=["support"]).status_code == 422
    assert admin.call("PATCH", "people/service", agents=[""]).status_code == 422
    assert admin.call("PATCH", "people/service", teams=[], agents=[]).status_code == 200


def test_a_team_is_removed_only_once_that_shows_nobody_anything(admin, add_webhook):
    add(admin, "North", "support")
    webhook = add_webhook(team="north")
    assert "still has support" in admin.call("DELETE", "teams/North").json()["detail"]
    admin.call("PATCH", "teams/North", agents=[])
    assert "webhook is bound" in admin.call("DELETE", "teams/North").json()["detail"]
    admin.call("DELETE", f"webhooks/{webhook.pk}")
    assert admin.call("DELETE", "teams/North").status_code == 204
    assert admin.get("teams/North").status_code == 404


def test_of_two_teams_that_want_an_agent_at_once_one_gets_it(admin, queue):
    answers = queue.at_once(lambda: add(admin, "a", "support"), lambda: add(admin, "b", "support"))
    assert sorted(each.status_code for each in answers) == [201, 422]
    assert Team.objects.count() == 1


def test_the_commands_manage_teams_and_services(admin, visitors):
    for line in (
        "team add north --agent support --agent far",
        "team add south",
        "user add nina --role operator --team north --team south",
        "user add bot --role service --agent far",
        "user bind bot --agent support",
        "team add-agent south far --move",
        "team remove-member north nina",
        "team add-member north admin",
        "team rename south Süd",
        "team add empty --agent other",
        "team remove-agent empty other",
        "team remove empty",
    ):
        assert visitors.command(*line.split()).exit_code == 0, line
    assert visitors.command("team", "list").stdout == "north\tsupport\tadmin\nSüd\tfar\tnina\n"
    assert admin.get("people/bot").json()["agents"] == ["support"]
    assert visitors.command("user", "bind", "bot").exit_code == 2
