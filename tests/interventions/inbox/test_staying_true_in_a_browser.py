"""The panel in Chromium while facts change, the customer writes again, and their data is erased."""

from playwright.sync_api import expect

from tests.harness.browser import assert_accessible
from tests.harness.desk import live, opened, reply

STOP = "Do not send the money"


def ask(stack, customer):
    session = stack.start_session("repayer", "Refund me", customer={"id": customer})
    return stack.wait_for_request(session)


def write(stack, request, text):
    stack.api("shop").post(f"sessions/{request['session']}/messages", json={"text": text})


def test_facts_are_fresh_and_a_changed_call_is_shown_before_it_is_sent(desk, open_as):
    first, second = ask(desk, "twice"), ask(desk, "twice")
    desk.decide(first, "approve")
    reply(desk, first)

    page = opened(live(open_as("olga", f"/inbox/{second['id']}")), second)
    expect(page.get_by_role("row", name="already_refunded")).to_contain_text("30.00")

    page.keyboard.press("e")
    page.get_by_label("Choose from what the agent has seen").select_option("card_2222")
    expect(page.get_by_label("card_id", exact=True)).to_have_value("card_2222")
    expect(page.locator("#editor .meaning")).to_have_text("amex")
    page.get_by_label("amount", exact=True).fill("80")
    expect(page.locator("#draft")).to_contain_text("would be refused. That is more than is left.")
    page.get_by_label("amount", exact=True).fill("20")
    expect(page.locator("#draft")).to_contain_text("card_2222 gets $20.")
    expect(page.locator("[data-has-news]")).to_have_count(0)
    assert_accessible(page)
    page.get_by_role("button", name="Approve with changes").click()

    assert "Sent 20 to card_2222" in reply(desk, second)
    entries = desk.api("ada").get("audit", params={"session": second["session"]}).json()["items"]
    (entry,) = (each["details"] for each in entries if each["action"] == "interrupt.modified")
    assert entry["draft"]["preview"] == "card_2222 gets $20."
    assert [each["text"] for each in entry["last_said"]] == ["Refund me"]


def test_a_new_message_shows_at_once_and_one_key_gives_the_call_back(desk, open_as):
    request = ask(desk, "regretful")
    page = opened(live(open_as("olga", f"/inbox/{request['id']}?customer=regretful")), request)
    held = []
    page.route("**/decision", lambda route: held.append(route))
    page.keyboard.press("a")

    write(desk, request, STOP)

    expect(page.locator("#unread")).to_contain_text(STOP)
    expect(page.locator("#rows .row")).to_contain_text(STOP)
    page.unroute("**/decision")  # the approval was on its way before the message
    expect(page.locator(".toast--error")).to_contain_text("The customer has written since")
    expect(page.locator("[data-has-news]")).to_have_count(0)
    assert_accessible(page)
    page.keyboard.press("b")
    assert reply(desk, request) == f"I read: {STOP}"
    expect(page.locator("#state")).to_contain_text("You gave this back to the agent")


def test_an_approval_after_reading_counts_and_an_erased_request_leaves_the_page(desk, open_as):
    request = ask(desk, "forgotten")
    page = opened(live(open_as("olga", f"/inbox/{request['id']}?customer=forgotten")), request)
    write(desk, request, "Please hurry")
    expect(page.locator("#unread")).to_contain_text("Please hurry")
    page.get_by_role("button", name="Approve A").click()
    assert reply(desk, request) == "I read: Please hurry"

    request = ask(desk, "forgotten")
    page.locator(f".row[href$='{request['id']}']").click()
    opened(page, request)
    desk.api("ada").post("erasures", json={"customer": "forgotten"}).raise_for_status()

    expect(page.locator("#panel")).to_contain_text("No request is selected")
    expect(page.locator("main")).not_to_contain_text("card_1111")
