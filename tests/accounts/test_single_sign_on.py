"""Against a real OpenID Connect provider on loopback."""

import httpx
import pytest
from oidc_provider_mock import run_server_in_thread

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.accounts.signin.provider import Provider, read_provider
from agentconsole.accounts.teams import changes
from agentconsole.sdk.errors import SetupError
from tests.harness.programs import free_port

START = "/accounts/oidc/sso/login/"


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        with run_server_in_thread() as server:
            yield f"http://localhost:{server.server_port}"


@pytest.fixture
def arrive(new_browser, issuer, settings):
    """Sign in at the provider with these claims, and come back. Gives the browser."""
    roles = "desk=operator, leads=Supervisor, it=admin"
    settings.OIDC = Provider(issuer=issuer, client_id="console", client_secret="s", roles=roles)

    def arrive(sub, *, start=START, browser=None, **claims):
        browser = browser or new_browser()
        provider.put(f"/users/{sub}", json=claims).raise_for_status()
        back = provider.post(browser.get(start)["Location"], data={"sub": sub})
        browser.answer = browser.get(back.headers["Location"])
        return browser

    with httpx.Client(base_url=issuer, trust_env=False, timeout=60) as provider:
        yield arrive


def test_groups_give_the_highest_of_their_roles_at_every_sign_in(arrive):
    first = arrive(
        "1", preferred_username="nina", groups=["desk", "leads"], start=START + "?next=/x"
    )
    assert (first.is_in, first.answer["Location"]) == (True, "/x")
    assert people.find_person("nina").role == "supervisor"

    arrive("1", preferred_username="renamed", groups="desk")
    assert people.find_person("nina").role == "operator"

    assert not arrive("1", groups=[]).is_in
    assert not first.is_in


def test_a_stranger_gets_no_role_and_no_account(arrive):
    stranger = arrive("2", email="eve@example.com", email_verified=True, groups=["admin", "sales"])
    assert stranger.answer.status_code == 403
    assert "Ask an admin" in stranger.answer.text
    assert not stranger.is_in
    assert Person.objects.count() == 1


def test_only_a_verified_address_opens_an_existing_account(arrive):
    claims = {"preferred_username": "olga", "email": "olga@example.com"}
    assert not arrive("3", **claims).is_in
    namesake = arrive("4", **claims, email_verified=False, groups=["desk"])
    assert namesake.get("/account").context["person"].name == "olga-2"
    herself = arrive("5", **claims, email_verified=True)
    assert herself.get("/account").context["person"].name == "olga"


@pytest.mark.parametrize(
    ("claims", "domains", "is_in"),
    [
        ({"email": "Olga@example.com"}, "", False),
        ({"email": "Olga@example.com"}, "example.org", False),
        ({"email": "Olga@example.com", "xms_edov": True}, "", True),
        ({"email": "Olga@example.com"}, "example.org, @Example.com", True),
        ({"preferred_username": "olga@example.com"}, "example.com", True),
        ({"preferred_username": "olga@example.com", "email_verified": True}, "", False),
    ],
)
def test_an_invited_person_is_never_duplicated_for_want_of_email_verified(
    arrive, settings, claims, domains, is_in
):
    trusted = Provider(trusted_domains=domains).trusted_domains
    settings.OIDC = settings.OIDC.model_copy(update={"trusted_domains": trusted})
    browser = arrive("entra", **claims, groups=["desk"])
    assert (browser.is_in, Person.objects.count()) == (is_in, 1)
    assert is_in or "TRUSTED_DOMAINS" in browser.answer.text


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_groups_that_are_too_many_to_list_change_nothing(arrive, overage):
    assert "too many groups" in arrive("many", **overage).answer.text
    first = arrive("many", preferred_username="nina", groups=["leads"])
    assert arrive("many", **overage).is_in
    assert (first.is_in, people.find_person("nina").role) == (True, "supervisor")

    arrive("many", groups=[])
    assert not arrive("many", **overage).is_in
    arrive("many", groups=["desk"])
    assert arrive("many", **overage).is_in


def test_groups_give_teams_and_leave_those_that_an_admin_gave(arrive, settings, caplog):
    mapped = Provider(teams="Sales, EMEA=north, leads=North, leads=South, desk=Nort").teams
    settings.OIDC = settings.OIDC.model_copy(update={"teams": mapped})
    _, _, west = (changes.add_team(name, by=None) for name in ("North", "South", "West"))

    def teams_after(**claims):
        assert arrive("teams", preferred_username="nina", **claims).is_in
        return [team.name for team in people.find_person("nina").teams.all()]

    assert teams_after(groups=["leads"]) == ["North", "South"]
    changes.add_member(west.pk, "nina", by=None)
    assert teams_after(hasgroups=True) == ["North", "South", "West"]
    assert teams_after(groups=["desk", "Sales, EMEA"]) == ["North", "West"]
    assert teams_after(groups=["desk"]) == ["West"]
    assert "no team “Nort”" in caplog.text


@pytest.mark.parametrize(
    ("written", "group"),
    [
        ("Support, EMEA=operator, it=admin,", "Support, EMEA"),
        ("it=admin,CN=Desk,OU=Staff,DC=example=Operator", "CN=Desk,OU=Staff,DC=example"),
        ("DC=operator,it=admin", "DC"),
        ('{ "a=b,c": "operator", "it": "admin" }', "a=b,c"),
    ],
)
def test_a_group_may_have_commas_in_its_name(written, group):
    assert Provider(roles=written).roles == {group: "operator", "it": "admin"}


def test_a_crafted_link_joins_no_identity_to_whoever_is_signed_in(arrive, new_browser):
    browser = new_browser()
    browser.sign_in()
    arrive("6", browser=browser, start=START + "?process=connect", groups=["desk"])
    assert not people.find_person("olga").user.socialaccount_set.exists()


def test_groups_may_be_in_a_nested_claim(arrive, settings):
    settings.OIDC = settings.OIDC.model_copy(update={"groups_claim": "realm_access.roles"})
    assert arrive("7", realm_access={"roles": ["desk"]}).is_in


def test_a_disabled_person_is_refused(arrive):
    arrive("8", preferred_username="nina", groups=["desk"])
    people.disable_person("nina", by=None)
    assert "disabled" in arrive("8", groups=["desk"]).answer.text


def test_an_admin_who_uses_it_can_require_it_and_a_command_undoes_that(
    arrive, new_browser, visitors
):
    before = new_browser()
    before.sign_in()
    refused = visitors.program("admin").call("PUT", "sign-in", requirement="sso")
    assert "locked out" in refused.json()["detail"]

    arrive("9", groups=["it"]).post("/people/+sign-in", {"requirement": "sso"})
    assert not before.is_in
    assert 'type="password"' not in before.get("/accounts/login/").text
    assert "requires single sign-on" in before.sign_in().text

    visitors.command("user", "require", "none")
    before.sign_in()
    assert before.is_in


def test_a_provider_that_is_down_or_an_answer_that_nobody_asked_for_fails_plainly(
    new_browser, settings
):
    assert new_browser().get(START).status_code == 404
    settings.OIDC = Provider(issuer=f"http://127.0.0.1:{free_port()}", client_id="console")
    assert "Single sign-on failed" in new_browser().get(START).text
    assert new_browser().get(START + "callback/?code=1&state=2").status_code == 401


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("ROLES", "it=root,desk=operator", "GROUP=ROLE"),
        ("ROLES", "desk=operator,it", "“it” as GROUP=ROLE"),
        ("TEAMS", "north", "GROUP=TEAM"),
        ("ISSUER", "https://id.example.com", "CLIENT_ID"),
        ("ISSUER", "id.example.com", "AGENTCONSOLE_OIDC_ISSUER"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value, said):
    monkeypatch.setenv(f"AGENTCONSOLE_OIDC_{name}", value)
    with pytest.raises(SetupError, match=said):
        read_provider()
