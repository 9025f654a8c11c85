import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from agentconsole.demo.inspection import camera
from tests.harness.browser import PHONE, assert_accessible

pytestmark = pytest.mark.slow


def send(page, text, author="customer"):
    page.get_by_label("Send as").select_option(author)
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Message", exact=True)).to_have_value("")


@pytest.fixture
def narrated(stack, open_as):
    """A narrator's page, and a function that begins a turn and gives back its prompter."""
    (stack.folder / "prologue").write_text("say Once upon a time.\nend\n")
    session = stack.start_session("page-narrator", "prologue")
    stack.wait_for_event(session, "turn.finished")
    page = open_as("sam", f"/sessions/{session}")

    def begin():
        cues = stack.folder / uuid4().hex
        send(page, cues.name)
        expect(page.locator("#steps")).to_contain_text(cues.name)

        def cue(*lines):
            with cues.open("a") as file:
                file.write("".join(f"{line}\n" for line in lines))

        return cue

    return page, begin


def test_text_streams_and_a_failed_attempts_text_vanishes_while_typing_goes_on(narrated):
    page, begin = narrated
    cue, draft, log = begin(), page.locator("#draft"), page.get_by_role("log")
    page.keyboard.type("Half a thou")

    cue("think Hmm.", "say A false <b>start</b>")
    expect(draft).to_contain_text("A false <b>start</b>")
    expect(draft.get_by_text("Hmm.")).to_be_hidden()
    cue("fail The server is overloaded", "say The **real** ")
    expect(draft).to_contain_text("The **real**")
    expect(log).to_contain_text("The server is overloaded")
    expect(log).not_to_contain_text("false")
    cue("say answer.", "end")

    expect(page.locator("#steps strong")).to_have_text("real")
    expect(draft).to_be_hidden()
    expect(page.locator("#session-bar")).to_contain_text("Idle")
    page.keyboard.type("ght")
    expect(page.get_by_label("Message", exact=True)).to_have_value("Half a thought")


def test_stop_keeps_the_partial_text_apart_from_the_next_turn_which_can_be_retried(narrated):
    page, begin = narrated
    draft, steps = page.locator("#draft"), page.locator("#steps")
    begin()("say It was a dark")
    expect(draft).to_contain_text("It was a dark")

    page.get_by_role("button", name="Stop").click()

    expect(steps).to_contain_text(re.compile("It was a dark.*Cut short.*Turn stopped", re.S))
    expect(draft).to_be_hidden()
    cue = begin()
    cue("say Morning came")
    expect(draft.locator("[data-streams=text]")).to_have_text("Morning came")
    cue("break The key was refused")
    expect(steps).to_contain_text("Turn failed")
    expect(page.get_by_role("log")).not_to_contain_text("Morning came")
    cue("say Noon came", "end")
    page.get_by_role("button", name="Retry").click()
    expect(steps).to_contain_text(re.compile("sam retried.*Noon came.*Turn completed", re.S))


def test_a_decision_shows_with_no_reload_and_a_fork_from_a_step_leaves_the_rest_behind(
    stack, open_as
):
    session = stack.start_session("page-clerk", "Good morning")
    stack.wait_for_event(session, "turn.finished")
    page = open_as("sam", f"/sessions/{session}", color_scheme="dark")
    steps = page.locator("#steps")
    send(page, "Pay me")
    expect(steps).to_contain_text("pay_out is waiting for a decision")
    steps.get_by_text("pay_out", exact=True).click()
    assert_accessible(page)

    stack.decide(stack.wait_for_request(session), "modify", args={"amount": 20}, by="sam")

    expect(steps).to_contain_text("pay_out modified by sam")
    expect(steps.locator("ins")).to_have_text("20")
    expect(steps.locator(".fold__text", has_text="Paid 20")).to_be_visible()  # still unfolded
    expect(page.get_by_label("Session details")).to_contain_text("Modified by sam")
    steps.locator("li", has_text="Heard: Good morning").get_by_label("Fork from here").click()
    expect(steps).to_contain_text("sam forked the session here")
    assert session not in page.url
    expect(steps).not_to_contain_text("Pay me")
    send(page, "Another way")
    expect(steps).to_contain_text("Heard: Another way")


def test_an_operator_takes_over_answers_the_customer_and_hands_back_with_a_note(stack, open_as):
    session = stack.start_session("page-clerk", "Pay me")
    stack.wait_for_request(session)
    page = open_as("olga", f"/sessions/{session}")
    steps = page.locator("#steps")

    page.get_by_role("button", name="Take over").click()

    expect(page.get_by_label("Send as")).to_have_value("agent")
    expect(steps).to_contain_text("pay_out withdrawn")
    send(page, "I have paid you by hand.", "agent")
    expect(steps).to_contain_text("olga To the customer I have paid you by hand.")
    assert stack.events(session, "turn.finished")[-1]["data"]["text"] == "I have paid you by hand."
    page.get_by_role("button", name="Hand back").click()
    page.get_by_label("Note for the agent").fill("Do not pay again.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_label("Send as")).not_to_have_value("agent")  # its choices have changed
    send(page, "Thanks")
    expect(steps).to_contain_text(re.compile("Do not pay again.*Heard: Thanks", re.S))


def test_attachments_reach_the_tools_and_only_a_picture_is_shown(stack, open_as):
    page = open_as("sam", "/sessions/new", **PHONE)
    page.get_by_label("page-clerk").check()
    page.get_by_label("First message").fill("Hello")
    assert_accessible(page)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#steps")).to_contain_text("Heard: Hello")
    picture = {"name": "screen.png", "buffer": camera.as_png(camera.capture("1"))}
    drawing = {"name": "logo.svg", "buffer": b"<svg onload='document.title=1'/>"}

    files = [each | {"mimeType": "image/png"} for each in (picture, drawing)]
    page.get_by_label("Attach files").set_input_files(files)
    send(page, "Look")

    expect(page.locator("#steps")).to_contain_text("logo.svg (32 bytes)")
    expect(page.get_by_alt_text("screen.png")).to_have_js_property("naturalWidth", camera.WIDTH)
    with page.expect_download() as download:
        page.get_by_role("link", name="logo.svg").click()
    assert download.value.suggested_filename == "logo.svg"
    assert_accessible(page)


def test_a_callback_that_is_not_json_is_refused_with_its_text_kept(stack, open_as):
    page = open_as("olga", f"/sessions/{stack.start_session('page-courier')}")
    page.get_by_role("button", name="Send it by hand").click()
    page.get_by_label("Value").fill('{"to": "the porch"')
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("This is not JSON")

    page.keyboard.type("}")
    page.keyboard.press("Control+Enter")

    expect(page.locator("#steps")).to_contain_text("Delivered to the porch")


def test_a_long_session_is_found_opens_at_its_end_and_loads_earlier_steps_once(stack, open_as):
    title = f"长对话 {uuid4().hex}"
    session = stack.start_session("page-clerk", title)
    stack.wait_for_event(session, "turn.finished")
    code = """
        from sessions.log.events import AgentReplied
        from sessions.log.append import locked_log
        with locked_log(session) as log:
            for number in range(5000):
                log.append(AgentReplied(text=f"Line {number}"))
    """
    stack.python(code, session=session)
    page = open_as("audrey", "/sessions")
    page.get_by_label("Search sessions").fill(title)
    expect(page.locator("tbody tr")).to_have_count(1)
    assert_accessible(page)
    expect(page.get_by_role("link", name=title, exact=True)).to_be_visible()
    page.goto(f"/sessions/{session}")  # the link opens at the matching line
    lines = page.locator("#steps .prose")
    expect(lines.last).to_be_in_viewport()
    first_page = lines.count()
    assert first_page < 100

    page.get_by_role("log").evaluate("log => log.scrollTo(0, 0)")

    expect(lines).to_have_count(2 * first_page)
    assert [text.strip() for text in lines.all_inner_texts()] == [
        f"Line {number}" for number in range(5000 - 2 * first_page, 5000)
    ]
    expect(lines.nth(first_page)).to_be_in_viewport()
    expect(page.get_by_label("Message", exact=True)).to_have_count(0)
