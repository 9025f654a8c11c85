"""The request panel in Chromium, on the production stack."""

from playwright.sync_api import expect

from tests.harness.browser import PHONE, assert_accessible, settled
from tests.harness.desk import ITEMS, ask, live, opened, refund, reply


def test_approving_resumes_the_run_and_closes_the_panel_in_another_browser(desk, open_as):
    request = ask(desk, refund(items=ITEMS), customer="approved")
    first = opened(open_as("olga", "/inbox?customer=approved"), request)
    second = live(open_as("omar", f"/inbox/{request['id']}", color_scheme="dark"))
    expect(first.locator("#standing")).to_contain_text("omar is also viewing")
    expect(first.get_by_role("link", name="approved", exact=True).first).to_be_visible()
    expect(first.locator("#panel")).to_contain_text("The customer gets $480.00 back.")
    assert_accessible(first)
    second.get_by_label("Comment", exact=True).first.fill("Half typed")

    first.keyboard.press("a")

    expect(second.locator("#state")).to_contain_text("olga approved this")
    expect(second.get_by_role("button", name="Approve A")).to_be_disabled()
    expect(first.locator("#so-far")).to_contain_text("Finished: Refunded 480.00 on 10482")
    expect(second.locator("#comment")).to_have_value("Half typed")
    expect(first.get_by_text("No open request matches")).to_be_visible()
    assert_accessible(second)


def test_modify_edits_a_nested_list_and_rounds_nothing(desk, open_as):
    order, amount = 2**70 + 1, "440.123456789012345678901"
    request = ask(desk, refund(order_id=order, items=ITEMS), customer="modified")
    page = live(open_as("olga", f"/inbox/{request['id']}"))
    expect(page.locator("#arguments")).to_contain_text(str(order))

    page.keyboard.press("e")
    page.keyboard.press("Control+a")
    page.keyboard.type("1,200")
    expect(page.locator("#f-1-error")).to_contain_text("can be read in two ways")
    page.get_by_label("Undo the change to amount").click()
    expect(page.get_by_label("amount", exact=True)).to_have_value("480.00")
    page.get_by_label("Remove items item 1").click()
    expect(page.get_by_label("Remove items item 2")).to_have_count(0)
    page.get_by_label("Add item to items").click()
    expect(page.locator("#f-4-n2-0")).to_be_focused()
    for key, text in {"name": "Cable", "sku": "USB-1", "quantity": "0", "price": "9,50"}.items():
        page.get_by_label(f"items item 2 {key}").fill(text)
    page.get_by_label("amount", exact=True).fill("200 000")
    page.keyboard.press("Enter")
    expect(page.locator("#editor")).to_contain_text("Must be 1 or more")
    assert_accessible(page)
    page.get_by_label("items item 2 quantity").fill("3")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#editor")).to_contain_text("That is more than the order cost.")
    settled(page).get_by_label("amount", exact=True).fill(amount)
    page.keyboard.press("Control+Enter")

    said = reply(desk, request)
    assert f"Refunded {amount} on {order} for [('CASE-07', 1), ('USB-1', 3)]" in said


def test_leaving_a_changed_field_to_write_a_comment_keeps_the_change(desk, open_as):
    request = ask(desk, refund(), customer="escape")
    page = opened(live(open_as("olga", "/inbox?customer=escape")), request)
    page.keyboard.press("e")
    page.get_by_label("amount", exact=True).fill("40.00")

    for key in ("Escape", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("#arguments")).to_be_visible()
    for key in ("e", "Escape", "c"):
        page.keyboard.press(key)
    page.keyboard.type("Only the case.")
    page.keyboard.press("Control+Enter")

    expect(page.locator("#so-far")).to_contain_text("Refunded 40.00 on 10482")


def test_a_headline_that_is_cut_keeps_its_first_words_from_right_to_left(desk, open_as):
    request = ask(desk, refund(), customer="cut")
    page = opened(live(open_as("olga", "/inbox?customer=cut")), request)
    first_letter_shows = page.locator("#rows .row__title").evaluate("""(title) => {
        const text = title.querySelector("bdi").firstChild, letter = new Range();
        text.data = "استرداد المبلغ كاملا ".repeat(10);
        letter.setStart(text, 0);
        letter.setEnd(text, 1);
        return letter.getBoundingClientRect().right <= title.getBoundingClientRect().right + 1;
    }""")
    desk.decide(request, "reject")
    assert first_letter_shows


def test_the_keyboard_works_a_queue_and_a_doubled_key_decides_only_one(desk, open_as):
    first, second, third = (ask(desk, refund(str(n)), customer="keys") for n in (11, 22, 33))
    page = opened(live(open_as("olga", "/inbox?customer=keys")), first)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next request")
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    opened(page, second).keyboard.press("k")
    opened(page, first).keyboard.press("c")
    page.keyboard.type("are keys safe?\n")
    page.keyboard.press("Escape")

    # The press is repeated at the worst moment: as the next request appears.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        observer.disconnect();
        document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true}));
    }).observe(document.querySelector("main"), {childList: true})""")
    page.keyboard.down("a")
    opened(page, second).keyboard.down("a")
    page.keyboard.up("a")
    for key in ("r", "3", "Control+Enter"):
        page.keyboard.press(key)

    assert "Refunded 11" in reply(desk, first)
    assert "Our policy does not allow this." in reply(desk, second)
    opened(page, third).keyboard.press("/")
    page.keyboard.type("nothing like it")
    expect(page).to_have_url(f"/inbox/{third['id']}?q=nothing+like+it&customer=keys")
    expect(page.locator("#rows > :not(.is-gone)")).to_have_count(0)
    assert desk.wait_for_request(third["session"])["status"] == "open"


def test_a_typed_question_is_answered_on_a_phone(desk, open_as):
    request = ask(desk, ("inspect_part", {"part": "panel 7"}), customer="asked")
    page = live(open_as("olga", "/inbox?customer=asked", **PHONE))
    page.get_by_role("link", name="Is panel 7 sound?").click()
    opened(page, request).get_by_role("button", name="Send answer").click()
    expect(page.locator("#f-0-error")).to_have_text("Required")
    assert_accessible(page)

    page.get_by_label("grade").select_option(label="rework")
    page.get_by_label("Yes").check()
    page.get_by_label("recheck_on").fill("24.3.2030")
    page.get_by_role("button", name="Send answer").click()

    expected = "Verdict(grade='rework', urgent=True, recheck_on=datetime.date(2030, 3, 24))"
    assert expected in reply(desk, request)


def test_an_approver_is_told_of_an_unknown_outcome_and_settles_it(desk, open_as):
    request = ask(desk, refund(order_id=504), customer="cut-off")
    page = opened(live(open_as("olga", "/inbox?customer=cut-off")), request)
    page.keyboard.press("a")
    desk.wait_for_event(request["session"], "interrupt.opened", 2)
    doubt = desk.wait_for_request(request["session"])
    links = page.locator(f"[href$='{request['id']}'], [href$='{doubt['id']}']")
    notice = page.locator("#failures").get_by_role("alert").filter(has=links)
    expect(notice).to_contain_text("It is not known whether")
    expect(settled(page).locator("body[data-guarded]")).to_have_count(0)
    page.locator(f".row[href$='{doubt['id']}']").click()

    opened(page, doubt).keyboard.press("e")
    page.keyboard.type("The bank shows refund 77.")
    page.keyboard.press("Control+Enter")

    assert "The bank shows refund 77." in reply(desk, request)
    notice.get_by_label("Dismiss").click()
    expect(notice).to_have_count(0)
