"""A form that was opened earlier never undoes what someone else has saved since."""

import html
import re

import pytest
from django.urls import reverse

from agentconsole.accounts import people
from agentconsole.accounts.models import Requirement, SignInRule
from agentconsole.accounts.signin import requirement
from interventions.quality.spot_checks import shares
from interventions.retention import expiry
from interventions.retention.models import Schedule
from interventions.routing import assignment
from interventions.webhooks import changes as webhooks
from tests.agents.rebates import rebates
from tests.harness.forms import OpenForm


@pytest.fixture
def admin(console):
    console.person("olga", "supervisor", skills=["a", "b"], attributes={"refund_limit": 500})
    return console.person("admin")


def test_a_persons_page_keeps_a_newer_role_limit_and_skill(admin):
    form = OpenForm(admin, "/people/olga", "role")
    newer = {"role": "operator", "skills": ["b", "c"], "attributes": {"refund_limit": 50}}
    people.update_person("olga", by=None, **newer)
    saved = form.save(capacity="9", skills="a, b, d", attributes=f"{form['attributes']}\r\nx = 1")
    olga = people.find_person("olga")
    assert (olga.role, olga.skills, olga.capacity) == ("operator", ["b", "c", "d"], 9)
    assert olga.attributes == {"refund_limit": 50, "x": 1}
    assert "were kept: Role; Skills; Attributes: refund_limit." in form.told(saved)


def test_each_clash_on_a_persons_page_gets_its_own_choice(admin):
    form = OpenForm(admin, "/people/olga", "role")
    people.update_person("olga", by=None, role="operator", attributes={})
    assert form.save(role="auditor", attributes="refund_limit = 900").status_code == 409
    assert (form.save().status_code, form["role"]) == (409, "auditor")
    form.save("theirs", "mine")
    olga = people.find_person("olga")
    assert (olga.role, olga.attributes) == ("operator", {"refund_limit": 900})


def test_a_mistake_or_a_damaged_form_does_not_reset_what_it_started_from(admin):
    form = OpenForm(admin, "/people/olga", "role")
    people.update_person("olga", by=None, role="operator")
    assert form.save(capacity="many").status_code == 422
    form.save(capacity="2")
    assert "damaged" in form.save(base="[", capacity="2").text
    assert people.find_person("olga").role == "operator"


def test_the_boards_dialog_merges_skills_and_shows_a_clash(admin, client):
    client.force_login(admin.user)
    base = re.search(r'data-base="([^"]*)" data-name="olga"', client.get("/team").text)[1]
    typed = {"name": "olga", "base": html.unescape(base), "skills": "a", "capacity": "7"}
    people.update_person("olga", by=None, skills=["a", "b", "c"], capacity=1)
    [clash] = client.post("/team/member", typed).context["clashes"]
    client.post("/team/member", typed | {clash.key: "mine"})
    olga = people.find_person("olga")
    assert (olga.skills, olga.capacity) == (["a", "c"], 7)


def test_a_webhooks_page_keeps_a_newer_url_and_events(admin):
    webhook = webhooks.add_webhook("https://a.example/old", by=admin)
    first, second, *rest = webhook.events
    form = OpenForm(admin, f"/webhooks/{webhook.pk}/settings", "url")
    webhooks.change_webhook(
        webhook.pk, by=admin, url="https://a.example/new", events=[first, *rest]
    )
    form.save(label="Mine", events=[second, *rest])
    webhook.refresh_from_db()
    assert (webhook.url, webhook.label, webhook.events) == ("https://a.example/new", "Mine", rest)
    assert form.save(url="https://a.example/mine").status_code == 409


def test_the_retention_page_does_not_bring_back_a_shorter_time(admin):
    expiry.set_schedule(30, by=admin)
    form = OpenForm(admin, "/retention", "days")
    expiry.set_schedule(3650, by=admin)
    form.save(includes_audit="on")
    assert Schedule.current().values == {"days": 3650, "includes_audit": True}
    assert (form.save(days="60").status_code, form["days"]) == (409, "60")


def test_the_sign_in_page_does_not_drop_a_newer_requirement(admin):
    form = OpenForm(admin, "/people/+sign-in", "requirement")
    requirement.set_requirement(Requirement.TOTP, by=None)
    assert (form.save().status_code, SignInRule.current()) == (302, Requirement.TOTP)


def test_the_dialogs_for_priority_and_shares_keep_a_newer_value(console, admin, client):
    client.force_login(admin.user)
    request = console.request(console.start(rebates, "20"))
    assignment.set_priority(request.id, "critical", by=admin)
    path, base = f"/inbox/{request.id}/priority", '{"priority": "normal"}'
    assert client.post(path, {"base": base, "priority": "normal"}).status_code == 204
    assert client.post(path, {"base": base, "priority": "low"}).status_code == 409
    assert console.request().priority == "critical"

    form = OpenForm(admin, "/spot-checks", "approved")
    shares.set_shares(allowed="50%", approved=form["approved"], by=admin)
    client.post(reverse("spot-check-shares"), form.fields | {"approved": "7%"})
    assert shares.get_shares(by=admin) == {"allowed": "50%", "approved": "7%"}
