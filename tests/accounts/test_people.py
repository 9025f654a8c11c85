from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from django.db import connection

from agentconsole.accounts import people, tokens
from agentconsole.accounts.models import Person, Token
from agentconsole.audit.models import Details, Entry
from agentconsole.core import clock
from agentconsole.core.problems import Conflict
from tests.agents.bookkeeper import bookkeeper

PROFILE = {"role": "operator", "capacity": 3}


def test_a_profile_as_people_type_it_is_saved_and_recorded(new_browser, visitors):
    typed = {
        "skills": " billing,, fraud\uff0cbilling ",
        "attributes": 'refund_limit = 500.50\r\n\r\nteam: North\r\nsenior=True\r\nzip = "01234"',
    }
    admin = visitors.browser("admin")
    admin.post("/people/olga", PROFILE | typed)
    olga = people.find_person("olga")
    assert olga.skills == ["billing", "fraud"]
    assert olga.attributes == {
        "refund_limit": 500.5,
        "team": "North",
        "senior": True,
        "zip": "01234",
    }
    change = Entry.objects.get(action="person.changed")
    assert (change.actor, change.details.data["before"]["capacity"]) == ("admin", 5)

    form = admin.get("/people/olga").context["form"]
    admin.post("/people/olga", {field.name: field.value() for field in form})
    assert Entry.objects.filter(action="person.changed").count() == 1, (
        "saving again changes nothing"
    )


@pytest.mark.parametrize(
    ("field", "typed", "said"),
    [
        ("attributes", "refund_limit = $1,000", "bare number"),
        ("attributes", "refund limit = 5", "cannot be used in a rule"),
        ("attributes", "role = admin", "already"),
        ("attributes", "senior", "name = value"),
        ("role", "service", "cannot become"),
        ("capacity", "5000", "from 0 to 1000"),
    ],
)
def test_a_mistake_is_shown_at_its_field_with_the_text_kept(
    new_browser, visitors, field, typed, said
):
    answer = visitors.browser("admin").post("/people/olga", PROFILE | {field: typed})
    assert answer.status_code == 422
    assert said in answer.context["form"].errors[field][0]
    assert answer.context["form"][field].value() == typed
    assert people.find_person("olga").capacity == 5


@pytest.mark.parametrize(
    "new",
    [
        {"name": "OLGA"},
        {"name": "two words"},
        {"name": "a\0"},
        {"name": "System"},
        {"name": "nina", "email": "Olga@example.com"},
    ],
)
def test_a_name_or_address_that_is_taken_or_unusable_is_refused(new_browser, visitors, new):
    answer = visitors.program("admin").call("POST", "people", role="operator", **new)
    assert (answer.status_code, answer.json()["errors"][0]["field"]) == (422, list(new)[-1])


def test_a_supervisor_changes_skills_and_capacity_and_nothing_else(new_browser, visitors):
    supervisor = visitors.program("supervisor")
    assert supervisor.call("PATCH", "people/olga", skills=["x"], capacity=9).json()["capacity"] == 9
    for change in ({"role": "admin"}, {"attributes": {"limit": 1}}, {"email": "a@example.com"}):
        assert supervisor.call("PATCH", "people/olga", **change).status_code == 403


def test_the_last_admin_cannot_be_removed(visitors):
    admin = visitors.program("admin")
    assert admin.call("POST", "people/admin/disable").status_code == 409
    assert "last admin" in admin.call("PATCH", "people/admin", role="auditor").json()["detail"]
    visitors.person("admin2")
    assert admin.call("PATCH", "people/admin", role="auditor").status_code == 200


def test_admins_who_are_all_disabled_at_once_leave_one(visitors):
    def disable(name):
        with closing(connection), suppress(Conflict):
            people.disable_person(name, by=None)

    names = [visitors.person(f"admin{number}").name for number in range(6)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(disable, names))
    assert Person.objects.filter(user__is_active=True).count() == 1


def test_disabling_ends_logins_and_tokens_for_good_and_frees_requests(
    console, new_browser, visitors
):
    browser, program, admin = new_browser(), visitors.program("olga"), visitors.program("admin")
    browser.sign_in()
    request = console.request(console.start(bookkeeper))
    admin.call("POST", f"interrupts/{request.id}/assign", to="olga")
    assert console.request().assignee.name == "olga"

    admin.call("POST", "people/olga/disable")
    assert console.request().assignee is None
    assert "disabled" in new_browser().sign_in().text

    admin.call("POST", "people/olga/enable")
    assert program.call("GET", "me").status_code == 401
    assert "Sign in" in browser.get("/account", follow=True).text
    browser.sign_in()
    assert browser.is_in


def test_a_token_is_shown_once_stored_hashed_and_revoked(new_browser, visitors):
    admin = visitors.browser("admin")
    secret = admin.post("/tokens/new", {"owner": "olga", "days": "30"}).context["secret"]
    assert tokens.authenticate(secret).name == "olga"
    stored = f"{list(Token.objects.values())} {list(Details.objects.values())}"
    assert secret not in stored + admin.get("/tokens").text

    admin.post(f"/tokens/{Token.objects.get().pk}/revoke")
    assert tokens.authenticate(secret) is None


def test_a_token_expires_and_its_use_costs_one_query(
    new_browser, visitors, django_assert_num_queries
):
    secret = visitors.command("token", "create", "olga", "--days", 1).stdout.removesuffix("\n")
    tokens.authenticate(secret)
    assert Token.objects.get().last_used_at
    with django_assert_num_queries(1):
        assert tokens.authenticate(secret).name == "olga"
    clock.offset += timedelta(days=1)
    assert tokens.authenticate(secret) is None


def test_the_commands_add_a_person_and_explain_a_refusal(new_browser, visitors):
    add = ("user", "add", "nina", "--role", "Admin", "--password-stdin")
    assert "no password" in visitors.command(*add).stderr
    assert "is not UTF-8" in visitors.command(*add, stdin="größer 123".encode("cp1252")).stderr
    assert visitors.command(*add, stdin=f"\ufeff{new_browser.password}\r\n").exit_code == 0
    assert new_browser().sign_in("nina").status_code == 302
    assert "already called" in visitors.command(*add, stdin="x").stderr
    assert "Nobody is called" in visitors.command("token", "create", "nobody").stderr
    assert "last admin" in visitors.command("user", "disable", "nina").stderr
    assert "nina\tadmin\tactive" in visitors.command("user", "list").stdout
