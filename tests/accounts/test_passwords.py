import re
from datetime import timedelta

import pytest

from agentconsole.accounts import people
from agentconsole.audit.models import Details, Entry
from agentconsole.core import clock

NEW = "a rather better phrase"


def said(action):
    return [each.details.data["summary"] for each in Entry.objects.filter(action=action)]


@pytest.mark.parametrize("name", ["olga", " Olga ", "OLGA@example.com"])
def test_signing_in_and_out_is_on_record(door, name):
    browser = door()
    browser.sign_in(name)
    assert browser.is_in
    assert browser.get("/accounts/logout/").status_code == 200
    assert browser.is_in, "a GET signs nobody out"
    browser.post("/accounts/logout/")
    assert not browser.is_in
    assert (said("person.signed_in"), said("person.signed_out")) == (["With a password"], [""])


def test_signing_in_leads_back_to_the_page_but_never_to_another_site(door):
    asked = door().get("/account?x=1")["Location"]
    form = {"login": "olga", "password": door.password}
    assert door().post(asked, form)["Location"] == "/account?x=1"
    assert door().post("/accounts/login/?next=//example.org", form)["Location"] == "/"


def test_five_failures_lock_an_account_however_it_is_named(door):
    for name in ("olga", "OLGA", "olga@example.com", "olga", "olga"):
        assert "name or the password is wrong" in door().sign_in(name, "wrong").text
    browser = door(headers={"Host": "localhost"})
    assert "Too many failed attempts" in browser.sign_in().text
    assert not browser.is_in
    assert len(said("person.sign_in_failed")) == 5


def test_signing_in_often_locks_nobody_out(door):
    assert [door().sign_in().status_code for _ in range(7)] == [302] * 7


@pytest.mark.parametrize(("sent", "recorded"), [("127.0.0.7", "127.0.0.7"), ("unknown", None)])
def test_a_sign_out_records_the_address_if_there_is_one(door, sent, recorded):
    browser = door()
    browser.sign_in()
    browser.post("/accounts/logout/", REMOTE_ADDR=sent)
    assert not browser.is_in
    assert Entry.objects.get(action="person.signed_out").details.data["address"] == recorded


def test_a_password_typed_as_the_name_is_not_recorded(door):
    door().sign_in(door.password, "olga")
    assert Details.objects.latest("pk").subject == "An unknown name"


def test_changing_a_password_ends_the_other_logins(door):
    here, there = door(), door()
    here.sign_in(), there.sign_in()
    change = {"oldpassword": door.password, "password1": NEW, "password2": NEW}
    assert here.post("/accounts/password/change/", change)["Location"] == "/account"
    assert (here.is_in, there.is_in) == (True, False)
    assert there.sign_in(password=NEW).status_code == 302


def test_a_reset_link_works_once(door, mailoutbox):
    browser = door()
    browser.post("/accounts/password/reset/", {"email": "Olga@example.com"})
    link = re.search(r"http://testserver(\S+)", mailoutbox[0].body)[1]
    browser.post(browser.get(link)["Location"], {"password1": NEW, "password2": NEW})
    browser.sign_in(password=NEW)
    assert browser.is_in
    assert "has been used" in door().get(link, follow=True).text
    assert said("person.password_changed") == ["By an emailed link"]


def test_no_reset_goes_to_a_stranger_or_to_an_account_without_a_password(door, mailoutbox):
    people.add_person("shop", "service", email="shop@example.com")
    for email in ("nobody@example.com", "shop@example.com"):
        answer = door().post("/accounts/password/reset/", {"email": email}, follow=True)
        assert "Check your email" in answer.text
    assert not mailoutbox


def test_without_a_mail_server_the_reset_page_says_whom_to_ask(door, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    assert "An admin can give you a link" in door().get("/accounts/password/reset/").text


def test_an_invitation_is_emailed_sets_a_sound_password_and_works_once(door, visitors, mailoutbox):
    new = {"name": "nina", "role": "supervisor", "email": "nina@example.com"}
    link = visitors.browser("admin").post("/people/+new", new).context["invited"].link
    assert link in mailoutbox[0].body

    browser = door()
    assert "nina" in browser.get(link).text
    assert "too short" in browser.post(link, {"password": "short", "again": "short"}).text
    assert "differ" in browser.post(link, {"password": NEW, "again": "other"}).text
    browser.post(link, {"password": NEW, "again": NEW})
    assert browser.is_in
    assert door().get(link).status_code == 404


def test_an_invitation_ends_when_it_is_replaced_or_old_or_its_person_is_disabled(door, visitors):
    def invite():
        return visitors.command("user", "invite", "olga").stdout.strip()

    replaced, old = invite(), invite()
    assert (door().get(replaced).status_code, door().get(old).status_code) == (404, 200)
    clock.offset += timedelta(days=8)
    assert door().get(old).status_code == 404
    last = invite()
    people.disable_person("olga", by=None)
    assert door().get(last).status_code == 404
