from playwright.sync_api import expect

from tests.harness.browser import PHONE

IN_THE_BAR = ("Inbox", "Sessions", "Team", "Insights", "Policy", "Audit")
UNDER_MORE = ("People", "Teams", "Tokens", "Webhooks", "Retention")


def test_on_a_phone_every_page_is_in_the_bar_or_under_more(open_as):
    nav = open_as("ada", "/account", **PHONE).get_by_role("navigation", name="Main")

    nav.get_by_text("More", exact=True).click()

    for name in IN_THE_BAR + UNDER_MORE:
        expect(nav.get_by_role("link", name=name, exact=name == "Team")).to_be_in_viewport(
            ratio=0.9
        )
