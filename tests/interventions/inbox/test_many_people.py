import pytest
from django.contrib.auth import get_user_model

from agentconsole.accounts.models import Person, Team, TeamAgent
from interventions.inbox.panel.view import assignees


@pytest.fixture
def crowd(console, client):
    user = get_user_model()
    users = user.objects.bulk_create(user(username=f"operator{n:03}") for n in range(120))
    Person.objects.bulk_create(Person(user=each, role="operator") for each in users)
    client.force_login(console.person("admin").user)


def test_the_board_lists_the_first_people_and_counts_them_all(queue, client, crowd):
    queue.on_duty("operator119")
    first, whole = (client.get(path).text for path in ("/team", "/team?people=all"))

    assert [page.count('<li class="person"') for page in (first, whole)] == [40, 121]
    assert ["Show all 121" in page for page in (first, whole)] == [True, False]
    assert "1 of 121 people on the queue" in first
    assert 'data-name="operator119"' in first
    assert "<option>operator118</option>" in first


def test_people_are_listed_by_the_page_and_found_by_name(client, crowd):
    def names(**query):
        return [each.name for each in client.get("/people", query).context["people"]]

    assert len(names()) == 50
    assert names(page=3)[-1] == names(page=99)[-1] == "operator119"
    assert names(q=" TOR007 ") == ["operator007"]
    assert "Nobody's name contains" in client.get("/people", {"q": "\0%"}).text


def test_a_request_is_offered_only_to_those_who_see_its_team(console, queue):
    request, team = queue.request(), Team.objects.create(name="Billing", key="billing")
    TeamAgent.objects.create(name="support", team=team)
    team.members.add(console.person("operator1"), console.person("auditor"))
    console.person("operator2")

    assert assignees(request, console.person("admin")) == ["admin", "operator1"]
