from playwright.sync_api import expect

from tests.harness.browser import PHONE, assert_accessible
from tests.harness.desk import live, opened

SIX_MINUTES_PASS = """
    from datetime import timedelta
    from django.db.models import F
    from agentconsole.core.models import Job
    from interventions.models import HeldConversation
    from sessions.log.append import locked_log
    ago = lambda *names: {name: F(name) - timedelta(minutes=6) for name in names}
    with locked_log(session):
        HeldConversation.objects.filter(pk=session).update(**ago("taken_at", "waiting_since"))
        Job.objects.filter(key=session).update(**ago("due_at"))
"""


def test_a_forgotten_customer_reaches_a_colleague_and_no_answer_goes_astray(stack, open_as):
    customer = {"id": "c-forgotten", "name": "Ana Silva"}
    session = stack.start_session("page-clerk", "Good morning", customer=customer)
    stack.wait_for_event(session, "turn.finished")
    stack.api("olga").post(f"sessions/{session}/take-over").raise_for_status()
    olga = live(open_as("olga", "/inbox"))
    sam = live(open_as("sam", "/team", **PHONE))
    in_inbox, on_board = olga.locator(f"#held-{session}"), sam.locator(f"#held-{session}")
    expect(on_board).to_contain_text("Answered")

    for text in ("Where is my parcel?", "Hello?"):
        stack.api("shop").post(f"sessions/{session}/messages", json={"text": text})
    expect(in_inbox).to_contain_text("2 unread")
    expect(olga.locator("#toasts")).to_contain_text("2 unread messages from Ana Silva")
    expect(on_board).to_contain_text("Has waited")
    assert_accessible(olga)
    in_inbox.click()
    olga.get_by_label("Message", exact=True).fill("I will refund you")

    stack.python(SIX_MINUTES_PASS, session=session)
    request = stack.wait_for_request(session)
    expect(olga.locator("#session-held")).to_contain_text("back in the queue")
    expect(on_board).to_contain_text("In the queue")
    sam.goto(f"/inbox/{request['id']}")
    opened(sam, request).get_by_role("button", name="Take the conversation").click()
    expect(olga.locator("#composer-refusal")).to_contain_text("sam has this conversation now")

    expect(sam.get_by_label("Send as")).to_have_value("agent")
    sam.get_by_role("button", name="Hand back").click()
    expect(sam.locator("#hand-back")).to_contain_text("replies to the customer at once")
    sam.get_by_label("Note for the agent").press("Control+Enter")
    expect(sam.get_by_label("Send as")).to_have_value("staff")
    expect(olga.locator("#composer-refusal")).to_contain_text("The agent has this conversation")
    olga.get_by_role("button", name="Send").click()
    expect(olga.get_by_label("Send as")).to_have_value("agent")

    stack.wait_for_event(session, "turn.finished", 2)
    olga.get_by_role("button", name="Take over").click()
    expect(olga.locator("#composer-refusal")).to_be_hidden()
    olga.get_by_role("button", name="Send to customer").click()
    stack.wait_for_event(session, "turn.finished", 3)
    said = [
        each for each in stack.events(session) if each["data"].get("text") == "I will refund you"
    ]
    assert [each["type"] for each in said] == ["agent.replied", "turn.finished"]
