"""Several people on one queue, in Chromium, on the production stack."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness.browser import assert_accessible
from tests.harness.desk import ask, coupon, live, opened, refund, reply
from tests.harness.programs import wait_until

pytestmark = pytest.mark.slow

# Records what the browser would show and play, for a window that is in the background.
ALERTS = """() => {
    window.alerts = [];
    document.hasFocus = () => false;
    window.Notification = class {
        static permission = "granted";
        static requestPermission = async () => "granted";
        constructor(title, {body}) { alerts.push(body); }
    };
    OscillatorNode.prototype.start = () => alerts.push("sound");
    OscillatorNode.prototype.stop = () => {};
}"""


def test_a_request_is_routed_reassigned_and_escalated(desk, open_as):
    desk.add_person("rita", "operator")
    request = ask(desk, refund("77"), customer="routed")
    desk.api("sam").post(f"interrupts/{request['id']}/priority", json={"priority": "critical"})
    rita = live(open_as("rita", "/inbox?tab=mine&customer=routed"))
    omar = live(open_as("omar", "/inbox?tab=mine&customer=routed"))
    sam = live(open_as("sam", "/team"))
    omar.evaluate(ALERTS)
    omar.keyboard.press("?")
    omar.get_by_label("desktop notification").check()
    omar.keyboard.press("Escape")
    rita.locator(".queue").get_by_role("button", name="Become available").click()
    expect(sam.locator(".person", has_text="rita")).to_contain_text("Available")
    expect(rita.locator("#rows")).to_contain_text("You")
    expect(rita).to_have_title(re.compile(r"^\("))
    rita.keyboard.press("j")

    sam.locator(f"#tick-{request['id']}").check()
    assert_accessible(sam)
    sam.get_by_role("button", name="Reassign…").click()
    sam.get_by_role("combobox").select_option("omar")
    sam.locator("#reassign").get_by_label("Note").fill("You know this customer.")
    sam.keyboard.press("Control+Enter")

    expect(rita.locator("#state")).to_contain_text("This is assigned to omar.")
    expect(rita.get_by_role("button", name="Approve A")).to_be_disabled()
    rita.locator(".nav__user").click()
    rita.get_by_role("button", name="Go off the queue").click()
    expect(sam.locator(".person", has_text="rita")).to_contain_text("Off queue")
    omar.locator(".row").click()
    expect(omar.locator("#notes")).to_contain_text("You know this customer.")
    wait_until(lambda: any("Refund $77" in each for each in omar.evaluate("alerts")))
    opened(omar, request).keyboard.press("x")
    omar.keyboard.type("I do not.\n")
    expect(sam.locator("#toasts")).to_contain_text("Escalated by omar")
    desk.decide(request, "reject", by="sam")


def test_two_approvers_within_their_limits_agree_on_a_modification(desk, open_as):
    for name, limit in {"lena": 1500, "luis": 5000}.items():
        desk.add_person(name, "operator", attributes={"refund_limit": limit})
    request = ask(desk, refund("3000"), customer="two-people")
    lena, luis = (live(open_as(name, f"/inbox/{request['id']}")) for name in ("lena", "luis"))
    expect(lena.locator("#state")).to_contain_text("lena's refund limit is 1500")
    expect(lena.get_by_role("button", name="Approve A")).to_be_disabled()

    lena.keyboard.press("e")
    lena.get_by_label("amount", exact=True).fill("1.400,00")
    lena.keyboard.press("Control+Enter")

    expect(luis.locator("#state")).to_contain_text("lena changed the arguments")
    expect(luis.locator("#headline")).to_contain_text("$3000")
    expect(luis.get_by_role("button", name="Approve A")).to_be_disabled()
    luis.keyboard.press("u")
    expect(luis.locator("#heading")).to_contain_text("1 of 2 approvals")
    expect(luis.locator(".diff ins").first).to_have_text("1400.00")
    luis.get_by_role("button", name="Approve A").click()
    assert "Refunded 1400.00" in reply(desk, request)


def test_a_deadline_counts_down_and_expires_the_request_under_its_reader(desk, open_as):
    request = ask(desk, refund(order_id=911), customer="hurried")
    page = live(open_as("olga", f"/inbox/{request['id']}"))
    timer = page.get_by_role("timer")
    expect(timer).to_contain_text("9m")
    expect(timer).not_to_have_text(timer.inner_text())

    bring_forward = """
        from agentconsole.core import clock
        from interventions.models import Interrupt
        Interrupt.objects.filter(id=id).update(deadline_at=clock.now())
    """
    desk.python(bring_forward, id=request["id"])

    expect(page.locator("#state")).to_contain_text("Nobody decided before the deadline")
    expect(page.get_by_role("button", name="Approve A")).to_be_disabled()


def test_a_storm_of_200_is_cleared_in_six_clicks(desk, open_as):
    page = live(open_as("olga", "/inbox?customer=storm", color_scheme="dark"))
    for start in range(0, 200, 20):
        calls = [coupon(f"n{n}", 500 if n == 7 else 5) for n in range(start, start + 20)]
        ask(desk, *calls, customer="storm")
    row = page.get_by_role("link", name="Storm of 200")
    expect(row).to_be_visible(timeout=120_000)
    expect(page.locator("#rows > li")).to_have_count(1)
    # Once a storm is quiet the sweeper unfolds its last few, which a slow batch would race.
    quiet_in = """
        from datetime import timedelta
        from agentconsole.core import clock
        from interventions.models import Storm
        Storm.objects.filter(ended_at=None).update(quiet_at=clock.now() + timedelta(hours=hours))
    """
    desk.python(quiet_in, hours=1)

    row.click()
    expect(page.locator(".batch tbody tr").first).to_contain_text("500")
    page.get_by_label("Tick all but those that stand out").check()
    page.get_by_role("button", name="Approve 199").click()
    page.get_by_role("button", name="Yes, approve 199").click()
    expect(page.locator(".batch tbody tr")).to_have_count(1, timeout=120_000)
    assert_accessible(page)
    page.get_by_label("Send a $500 coupon").check()
    expect(page.locator("body[data-guarded]")).to_have_count(0)
    page.get_by_role("button", name="Reject 1").click()

    expect(page.get_by_text("This storm is cleared")).to_be_visible()
    desk.python(quiet_in, hours=0)
    outcomes = """
        from collections import Counter
        from interventions.models import Interrupt
        result = Counter(each.status for each in Interrupt.objects.filter(customer_id="storm"))
    """
    assert desk.python(outcomes) == {"approved": 199, "rejected": 1}


def test_an_inbox_stays_current_without_redis_and_heals_after_a_restart(desk, open_as):
    page = live(open_as("olga", "/inbox?customer=outage"))
    desk.kill("redis")
    try:
        request = ask(desk, refund("12"), customer="outage")
        page.get_by_role("link", name="Refund $12").click()
        opened(page, request)
        desk.kill("web")
        expect(page.locator("#connection")).to_have_text("Reconnecting…")
    finally:
        desk.kill("web")
        desk.start("redis", "web")
    desk.decide(request, "reject", by="omar")
    expect(live(page).locator("#state")).to_contain_text("omar rejected this")


def test_the_refusal_of_a_mistyped_pause_reads_as_one_paragraph(stack, open_as):
    sam = open_as("sam", "/team")
    sam.get_by_role("button", name="Pause…").click()
    sam.get_by_label("Its name").fill("clrk")
    sam.keyboard.press("Control+Enter")
    # Each child of an error is a column of its own.
    columns = sam.locator("#incident .error > :not(.icon)")
    expect(columns).to_contain_text(["Nothing was paused. No agent"])
