from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator

from agentconsole.audit import rotation
from agentconsole.audit.models import Entry
from agentconsole.core import clock


@pytest.fixture
def secret(new_browser):
    browser = new_browser()
    browser.sign_in()
    return browser.add_authenticator()


def signs_in_with(new_browser, code):
    browser = new_browser()
    assert browser.sign_in()["Location"] == "/accounts/code/"
    assert not browser.is_in
    browser.post("/accounts/code/", {"code": code})
    return browser.is_in


def test_with_an_authenticator_a_password_takes_an_unused_code(new_browser, secret):
    code = new_browser().code(secret, 1)
    assert not signs_in_with(new_browser, new_browser().code(secret, 5))
    assert signs_in_with(new_browser, code)
    assert not signs_in_with(new_browser, code)
    last = Entry.objects.filter(action="person.signed_in").latest("seq")
    assert last.details.data["summary"] == "With a password and a code"


def test_a_recovery_code_works_once(new_browser):
    browser = new_browser()
    browser.sign_in()
    browser.add_authenticator()
    code = browser.get("/accounts/recovery-codes/").context["unused_codes"][0]
    assert [signs_in_with(new_browser, code), signs_in_with(new_browser, code)] == [True, False]


def test_the_seed_is_encrypted_and_outlives_a_change_of_key(new_browser, secret, settings):
    assert secret not in str(Authenticator.objects.get(type="totp").data)
    rotation.rotate_to("the next key")
    settings.SECRET_KEY = "the next key"
    assert signs_in_with(new_browser, new_browser().code(secret, 1))


def test_an_old_login_gives_its_password_again_to_add_an_authenticator(new_browser):
    browser = new_browser()
    browser.sign_in()
    clock.offset += timedelta(minutes=6)
    asked = browser.get("/accounts/authenticator/add/")["Location"]
    confirmed = browser.post(asked, {"password": new_browser.password}, follow=True)
    assert "Scan this" in confirmed.text


def test_where_it_is_required_nothing_opens_until_it_is_set_up(new_browser, visitors):
    browser, other = new_browser(), new_browser()
    browser.sign_in()
    visitors.program("admin").call("PUT", "sign-in", requirement="totp")
    assert "Sign in" in browser.get("/account", follow=True).text

    browser.sign_in(), other.sign_in()
    assert browser.get("/account")["Location"] == "/accounts/authenticator/add/"
    browser.add_authenticator()
    assert browser.is_in
    assert "An admin requires" in browser.post("/accounts/authenticator/remove/").text
    assert other.get("/accounts/recovery-codes/")["Location"].startswith("/accounts/login/")


def test_an_admin_removes_a_lost_authenticator(new_browser, secret, visitors):
    assert visitors.program("admin").call("POST", "people/olga/reset-totp").status_code == 200
    browser = new_browser()
    browser.sign_in()
    assert browser.is_in
