from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.harness.browser import PHONE, assert_accessible
from tests.harness.stack import PASSWORD

pytestmark = pytest.mark.slow


def test_an_invited_person_joins_and_is_shown_the_door_when_disabled(open_as):
    name = f"new-{uuid4().hex[:6]}"
    admin = open_as("ada", "/people", color_scheme="dark")
    assert_accessible(admin)
    admin.get_by_role("link", name="Invite").click()
    admin.get_by_label("Name").fill(name)
    admin.get_by_role("button", name="Invite").click()

    newcomer = open_as(None, admin.get_by_label("The link").input_value(), **PHONE)
    newcomer.get_by_label("Password", exact=True).fill(PASSWORD)
    newcomer.get_by_label("Password again").fill(PASSWORD)
    newcomer.get_by_role("button", name="Set password").click()
    expect(newcomer.locator("#connection")).to_contain_text("Live")

    admin.goto(f"/people/{name}")
    assert_accessible(admin)
    admin.get_by_role("button", name="Disable…").click()
    admin.get_by_role("dialog").get_by_role("button", name="Disable").click()

    expect(newcomer.get_by_role("heading", name="Sign in")).to_be_visible()
    assert_accessible(newcomer)
