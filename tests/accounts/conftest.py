import time

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.test import Client

from agentconsole.accounts import people


class Browser(Client):
    """A browser at the sign-in pages."""

    password = "correct horse battery"

    def sign_in(self, name="olga", password=password):
        return self.post("/accounts/login/", {"login": name, "password": password})

    def add_authenticator(self):
        secret = self.get("/accounts/authenticator/add/").context["form"].secret
        self.post("/accounts/authenticator/add/", {"code": self.code(secret)})
        return secret

    def code(self, secret, periods_ahead=0):
        return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + periods_ahead))

    @property
    def is_in(self):
        return self.get("/account").status_code == 200


@pytest.fixture
def new_browser(db):
    """Makes browsers. The operator olga exists, with a password."""
    people.add_person("olga", "operator", password=Browser.password, email="olga@example.com")
    return Browser
