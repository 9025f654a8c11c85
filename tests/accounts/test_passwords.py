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
def test_signing_in_and_out_is_on_record(new_browser, name):
    browser = new_browser()
    browser.sign_in(name)
    assert browser.is_in
    assert browser.get("/accounts/logout/").status_code == 200
    assert browser.is_in, "a GET signs nobody out"
    browser.post("/accounts/logout/")
    assert not browser.is_in
    assert (said("person.signed_in"), said("person.signed_out")) == (["With a password"], [""])


def test_signing_in_leads_back_to_the_page_but_never_to_another_site(new_browser):
    asked = new_browser().get("/account?x=1")["Location"]
    form = {"login": "olga", "password": new_browser.password}
    assert new_browser().post(asked, form)["Location"] == "/account?x=1"
    assert new_browser().post("/accounts/login/?next=//example.org", form)["Location"] == "/"


def test_five_failures_lock_an_account_however_it_is_named(new_browser):
    for name in ("olga", "OLGA", "olga@example.com", "olga", "olga"):
        assert "name or the password is wrong" in new_browser().sign_in(name, "wrong").text
    browser = new_browser(headers={"Host": "localhost"})
    assert "Too many failed attempts" in browser.sign_in().text
    assert not browser.is_in
    assert len(said("person.sign_in_failed")) == 5


def test_signing_in_often_locks_nobody_out(new_browser):
    assert [new_browser().sign_in().status_code for _ in range(7)] == [302] * 7


@pytest.mark.parametrize(("sent", "recorded"), [("127.0.0.7", "127.0.0.7"), ("unknown", None)])
def test_a_sign_out_records_the_address_if_there_is_one(new_browser, sent, recorded):
    browser = new_browser()
    browser.sign_in()
    browser.post("/accounts/logout/", REMOTE_ADDR=sent)
    assert not browser.is_in
    assert Entry.objects.get(action="person.signed_out").details.data["address"] == recorded


def test_a_password_typed_as_the_name_is_not_recorded(new_browser):
    new_browser().sign_in(new_browser.password, "olga")
    assert Details.objects.latest("pk").subject == "An unknown name"


def test_changing_a_password_ends_the_other_logins(new_browser):
    here, there = new_browser(), new_browser()
    here.sign_in(), there.sign_in()
    change = {"oldpassword": new_browser.password, "password1": NEW, "password2": NEW}
    assert here.post("/accounts/password/change/", change)["Location"] == "/account"
    assert (here.is_in, there.is_in) == (True, False)
    assert there.sign_in(password=NEW).status_code == 302


def test_a_reset_link_works_once(new_browser, mailoutbox):
    browser = new_browser()
    browser.post("/accounts/password/reset/", {"email": "Olga@example.com"})
    link = re.search(r"http://testserver(\S+)", mailoutbox[0].body)[1]
    browser.post(browser.get(link)["Location"], {"password1": NEW, "password2": NEW})
    browser.sign_in(password=NEW)
    assert browser.is_in
    assert "has been used" in new_browser().get(link, follow=True).text
    assert said("person.password_changed") == ["By an emailed link"]


def test_no_reset_goes_to_a_stranger_or_to_an_account_without_a_password(new_browser, mailoutbox):
    people.add_person("shop", "service", email="shop@example.com")
    for email in ("nobody@example.com", "shop@example.com"):
        answer = new_browser().post("/accounts/password/reset/", {"email": email}, follow=True)
        assert "Check your email" in answer.text
    assert not mailoutbox


def test_without_a_mail_server_the_reset_page_says_whom_to_ask(new_browser, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    assert "An admin can give you a link" in new_browser().get("/accounts/password/reset/").text


def test_an_invitation_is_emailed_sets_a_sound_password_and_works_once(
    new_browser, visitors, mailoutbox
):
    new = {"name": "nina", "role": "supervisor", "email": "nina@example.com"}
    link = visitors.browser("admin").post("/people/+new", new).context["invited"].link
    assert link in mailoutbox[0].body

    browser = new_browser()
    assert "nina" in browser.get(link).text
    assert "too short" in browser.post(link, {"password": "short", "again": "short"}).text
    assert "differ" in browser.post(link, {"password": NEW, "again": "other"}).text
    browser.post(link, {"password": NEW, "again": NEW})
    assert browser.is_in
    assert new_browser().get(link).status_code == 404


def test_an_invitation_ends_when_it_is_replaced_or_old_or_its_person_is_disabled(
    new_browser, visitors
):
    def invite():
        return visitors.command("user", "invite", "olga").stdout.strip()

    replaced, old = invite(), invite()
    assert (new_browser().get(replaced).status_code, new_browser().get(old).status_code) == (
        404,
        200,
    )
    clock.offset += timedelta(days=8)
    assert new_browser().get(old).status_code == 404
    last = invite()
    people.disable_person("olga", by=None)
    assert new_browser().get(last).status_code == 404
