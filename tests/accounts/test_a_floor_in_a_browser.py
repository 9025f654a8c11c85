"""Two teams, single sign-on and email, on the production stack with real servers on loopback."""

import email
import email.policy
import re

import httpx
import pytest
from aiosmtpd.controller import Controller
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests.harness.browser import PHONE, assert_accessible, settled
from tests.harness.desk import ask, live, opened, refund
from tests.harness.programs import free_port, wait_until

pytestmark = pytest.mark.slow


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture(scope="module")
def servers(stack):
    """Give the identity provider's address and the mail server's messages."""
    smtp = Controller(mailbox := Mailbox(), "127.0.0.1", free_port(), server_hostname="localhost")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with run_server_in_thread() as provider:
            issuer = f"http://localhost:{provider.server_port}"
            smtp.start()
            with stack.restarted_with(
                AGENTCONSOLE_PUBLIC_URL=stack.url,
                AGENTCONSOLE_EMAIL_URL=f"smtp://127.0.0.1:{smtp.port}",
                AGENTCONSOLE_OIDC_ISSUER=issuer,
                AGENTCONSOLE_OIDC_CLIENT_ID="console",
                AGENTCONSOLE_OIDC_CLIENT_SECRET="secret",
                AGENTCONSOLE_OIDC_ROLES="desk=operator",
                AGENTCONSOLE_OIDC_TEAMS="desk=Fern",
                no_proxy="localhost,127.0.0.1",
            ):
                yield issuer, mailbox
            smtp.stop()


def add_team(admin, name, *choices):
    admin.get_by_role("link", name="Add team").click()
    admin.get_by_label("Name").fill(name)
    for choice in choices:
        admin.get_by_role("checkbox", name=choice, exact=True).check()
    admin.get_by_role("button", name="Add team").click()
    expect(admin.get_by_role("region", name=name)).to_be_visible()


def test_someone_signs_in_to_their_team_is_emailed_its_work_and_loses_it_on_leaving(
    stack, servers, open_as
):
    issuer, mailbox = servers
    admin = open_as("ada", "/teams")
    add_team(admin, "Fern", "clerk", "sam (supervisor)")
    add_team(admin, "Moss", "parrot", "omar (operator)")
    assert_accessible(admin)

    claims = {"preferred_username": "fiona", "groups": ["desk"]}
    claims |= {"email": "fiona@example.com", "email_verified": True}
    httpx.put(f"{issuer}/users/7", json=claims, trust_env=False).raise_for_status()
    fiona = open_as(None, "/inbox")
    # The provider's own page would fetch a stylesheet from the internet.
    fiona.route(re.compile("^https://"), lambda route: route.fulfill(body=""))
    fiona.get_by_role("link", name="Continue with single sign-on").click()
    fiona.locator("input[name=sub]").fill("7")
    fiona.get_by_role("button", name="Authorize").click()
    fiona.wait_for_url(f"{stack.url}/inbox")
    live(fiona)

    omar = live(open_as("omar", "/inbox", **PHONE))
    request = ask(stack, refund(order_id=77031), customer="Fern's customer")
    expect(fiona.locator("#rows")).to_contain_text("77031")
    route = f"interrupts/{request['id']}/assign"
    assert stack.api("ada").post(route, json={"to": "omar"}).status_code == 422
    stack.api("sam").post(route, json={"to": "fiona"}).raise_for_status()

    (message,) = wait_until(lambda: [each for each in mailbox if "77031" in each["Subject"]])
    assert message["To"] == "fiona@example.com"
    link = re.search(r"http\S+", message.get_content())[0]
    fiona.goto(link)
    live(opened(fiona, request))
    expect(omar.locator("body")).not_to_contain_text("77031")
    assert omar.goto(link).status == 404

    admin.get_by_role("region", name="Fern").get_by_role("link", name="Edit").click()
    assert_accessible(settled(admin))
    admin.get_by_role("checkbox", name="fiona (operator)").uncheck()
    admin.get_by_role("button", name="Save").click()

    expect(fiona.locator("body")).not_to_contain_text("77031")
    assert stack.api("ada").get(f"interrupts/{request['id']}").json()["assignee"] != "fiona"
