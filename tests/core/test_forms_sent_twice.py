"""A double click or a reload sends a form twice, and it acts once."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from agentconsole.accounts.models import Token
from agentconsole.audit.models import Entry
from interventions.webhooks import changes as webhooks
from sessions.models import Session
from tests.agents.rebates import rebates
from tests.harness.forms import OpenForm


@pytest.fixture
def admin(console):
    return console.person("admin")


def test_simultaneous_clicks_make_one_token_which_is_shown_only_briefly(console, admin):
    form = OpenForm(admin, "/tokens/new", "owner")

    def send(_=None):
        client = Client()
        client.cookies = form.client.cookies
        try:
            return client.post(form.action, form.fields | {"owner": "admin"})
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        shown = {re.search(r"ac_[\w-]{40,}", each.text)[0] for each in pool.map(send, range(3))}
    console.advance(180)
    late = send()
    assert (len(shown), Token.objects.count(), late.status_code) == (1, 1, 409)
    assert shown.pop() not in late.text


def test_a_fork_is_made_once_and_another_step_or_a_fresh_page_forks_again(console, admin):
    session = console.start(rebates, "20")

    def fork(form, at):
        return form.save(to=f"/sessions/{session.id}/fork", at=at)["Location"]

    form, fresh = (OpenForm(admin, f"/sessions/{session.id}", "once") for _ in range(2))
    first, last = 1, session.last_seq
    made = [fork(form, first), fork(form, first), fork(form, last), fork(fresh, first)]
    assert (made[0], Session.objects.count()) == (made[1], 4)


def test_a_secret_is_replaced_once_and_a_refused_form_can_be_sent_again(admin):
    webhook = webhooks.add_webhook("https://a.example/", by=admin)
    form = OpenForm(admin, f"/webhooks/{webhook.pk}/settings", "once")
    webhooks.change_webhook(webhook.pk, by=admin, enabled=False)
    assert form.client.post(form.action, form.fields).status_code == 409  # a test, while it is off
    webhooks.change_webhook(webhook.pk, by=admin, enabled=True)
    for path in [form.action, f"/webhooks/{webhook.pk}/secret"] * 2:
        assert form.client.post(path, form.fields).status_code == 302
    done = Entry.objects.filter(action__in=["webhook.tested", "webhook.secret_rotated"])
    assert done.count() == 2


def test_a_message_or_a_note_that_is_sent_again_after_a_lost_answer_is_stored_once(console, admin):
    session = console.start(rebates, "2000")
    request = console.request(session)
    composer = OpenForm(admin, f"/sessions/{session.id}", "author")
    note = OpenForm(admin, f"/inbox/{request.id}", "text")
    for form, to in (
        (composer, f"/sessions/{session.id}/send"),
        (note, f"/inbox/{request.id}/notes"),
    ):
        first, again = (form.client.post(to, form.fields | {"text": "Twice?"}) for _ in range(2))
        assert (again.status_code, again.get("HX-Trigger")) == (204, first.get("HX-Trigger"))

    assert [getattr(each, "text", "") for each in console.events(session)].count("Twice?") == 1
    assert request.notes.count() == 1
