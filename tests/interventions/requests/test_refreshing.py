"""Facts are looked up again while a request waits, and for arguments that are being edited."""

import html
import re
import threading
from decimal import Decimal

import pytest
from django.utils.html import strip_tags

from agentconsole import Agent, Customer, Text, ToolError, tool
from agentconsole.audit import verification
from agentconsole.audit.models import Details, Entry
from agentconsole.core.problems import Conflict, Forbidden, Unavailable
from agentconsole.providers import ScriptedModel, call
from interventions.requests import hooks, refreshing
from interventions.retention.erasure import erase_customer

CARDS = [
    {"id": "card_1111", "brand": "visa", "holder": "Maya"},
    {"id": "card_2222", "brand": "amex", "holder": "Ivo"},
]


class Shop:
    def __init__(self, console):
        self.console, self.refunded, self.before_check = console, Decimal("0.00"), lambda: None

        @tool(effect="read")
        def get_wallet() -> dict:
            return {"cards": CARDS}

        def facts(amount):
            self.before_check()
            if self.refunded + amount > 100:
                raise ToolError("That is more than is left.")
            return {"already_refunded": self.refunded, "left": 100 - self.refunded - amount}

        @tool(
            check=facts,
            preview=lambda amount, pin: f"{self.refunded + amount} in all, with {pin}.",
            evidence=lambda: Text(f"Ledger at {self.refunded}"),
            secret=["pin"],
        )
        def refund(card_id: str, amount: Decimal, pin: str) -> str:
            self.refunded += amount
            return "Paid"

        self.tools = [get_wallet, refund]

    def ask(self, amount="30", card="card_1111"):
        script = [
            call("get_wallet"),
            call("refund", card_id=card, amount=amount, pin="8642"),
            "Done.",
        ]
        agent = Agent(name="shop", model=ScriptedModel(script), tools=self.tools)
        session = self.console.start(agent, "Refund me, my PIN is 8642", customer=Customer("maya"))
        return self.console.request(session)

    def refresh(self, request, **options):
        return refreshing.refresh(request.id, by=self.console.person(), **options)


@pytest.fixture
def shop(console):
    return Shop(console)


@pytest.fixture
def page(console, client):
    """Posts to a request's pages as the browser does, with the hidden fields of `drawn`."""
    client.force_login(console.person().user)

    def post(request, route, drawn="", **fields):
        hidden = re.findall(
            r'type="hidden"(?: form="decision")? name="(\w+)" value="([^"]*)"', drawn
        )
        sent = {"revision": 1} | {name: value for name, value in hidden if name != "grant"} | fields
        return client.post(f"/inbox/{request.id}/{route}", sent, headers={"HX-Request": "true"})

    post.draw = lambda request: client.get(f"/inbox/{request.id}?part=panel").text
    return post


def text(markup):
    return " ".join(html.unescape(strip_tags(markup)).split())


def test_the_second_of_two_refunds_shows_that_the_first_was_paid(console, queue, shop, api_as):
    first, second = shop.ask(), shop.ask()
    console.decide(first)
    api, url = api_as("operator"), f"interrupts/{second.id}"
    old = api.get(url).json()

    new = api.post(f"{url}/refresh").json()

    assert (old["facts"]["already_refunded"], new["facts"]["already_refunded"]) == (0, 30)
    assert new["preview"] == "60.00 in all, with ••••••."
    assert new["evidence"][0]["text"] == "Ledger at 30.00"
    assert new["looked_up_at"] > old["looked_up_at"]
    assert (new["revision"], new["records"]) == (1, old["records"])
    stale = api.post(
        f"{url}/decision", {"action": "approve", "facts_version": old["facts_version"]}
    )
    assert (stale.status_code, shop.refunded) == (409, 30)
    api.post(f"{url}/decision", {"action": "approve", "facts_version": new["facts_version"]})
    assert queue.audit("interrupt.approved")[-1]["facts"]["already_refunded"] == 30


def test_a_refresh_that_finds_nothing_new_changes_only_the_time(queue, shop):
    request = shop.ask()
    fresh = shop.refresh(request)
    assert fresh.looked_up_at > request.looked_up_at
    assert (fresh.facts_version, fresh.context) == (request.facts_version, request.context)
    assert queue.audit("interrupt.refreshed") == []


def test_opening_the_panel_runs_no_hook(shop, page):
    request = shop.ask()
    shop.before_check = lambda: pytest.fail("The check ran")
    assert "looked up by the tool" in text(page.draw(request))


def test_a_check_that_now_refuses_says_so_until_it_passes_again(shop, page):
    request = shop.ask()
    shop.refunded = Decimal(90)

    refused = shop.refresh(request)

    assert "check now refuses this call: That is more than is left." in text(page.draw(request))
    assert (refused.check_count, refused.looked_up_at) == (1, request.looked_up_at)
    shop.refunded = Decimal(0)
    assert shop.refresh(request).context.checks == []


def test_a_check_that_crashes_leaves_the_facts_and_the_page_says_why(queue, shop, page):
    request = shop.ask()
    shop.before_check = lambda: 1 / 0
    said = text(page(request, "refresh").text)
    assert "could not be looked up again. The check failed: ZeroDivisionError" in said
    assert queue.fresh(request).looked_up_at == request.looked_up_at


def test_hooks_that_hang_are_given_up_on_and_do_not_pile_up(queue, shop, monkeypatch):
    request, answered = shop.ask(), threading.Event()
    shop.before_check = lambda: answered.wait(60)
    monkeypatch.setattr(hooks, "_MAX_AT_ONCE", 1)
    try:
        with pytest.raises(Unavailable, match=r"did not answer within 0\.05 seconds"):
            shop.refresh(request, seconds=0.05)
        with pytest.raises(Unavailable, match="has not answered its earlier lookups"):
            shop.refresh(request)
    finally:
        answered.set()
    assert queue.fresh(request).looked_up_at == request.looked_up_at


def test_new_facts_make_the_terms_stricter_and_never_looser(console, queue, shop):
    queue.rules({"when": "facts.already_refunded > 0", "approvals": 2, "reason": "A second one."})
    request = shop.ask()
    shop.refunded = Decimal(10)
    stricter = shop.refresh(request)
    assert (stricter.terms.approvals, stricter.reason) == (2, "A second one.")

    shop.refunded = Decimal(0)
    assert shop.refresh(request).terms.approvals == 2

    shop.refunded = Decimal(10)
    for name in ("operator1", "operator2"):
        console.decide(request, by=name)
    assert (shop.refunded, console.requests()) == (40, [])


def test_an_approval_whose_condition_the_new_facts_break_no_longer_counts(console, queue, shop):
    queue.rules({"approvals": 2, "approver": "facts.already_refunded <= person.limit"})
    junior, request = console.person("operator1", attributes={"limit": 5}), shop.ask()
    console.decide(request, by=junior)
    shop.refunded = Decimal(10)

    assert shop.refresh(request).approvers == []
    with pytest.raises(Forbidden):
        console.decide(request, by=junior)


def test_a_rule_that_the_new_facts_bring_in_says_that_it_denies_the_call(queue, shop):
    queue.rules({"when": "facts.already_refunded > 0", "then": "deny", "reason": "Only once."})
    request = shop.ask()
    shop.refunded = Decimal(10)
    (check,) = shop.refresh(request).context.checks
    assert check.text == "The policy no longer lets this call run: Only once."


def test_a_closed_request_and_one_with_no_hooks_are_not_refreshed(console, queue, shop):
    closed = console.decide(shop.ask())
    plain = console.request(queue.call("charge", card="4242", amount=1))
    for request in (closed, plain):
        with pytest.raises(Conflict):
            shop.refresh(request)


def test_a_batch_does_not_approve_facts_that_its_table_did_not_show(console, shop, page, client):
    request = shop.ask()
    shop.refunded = Decimal(10)
    shop.refresh(request)
    row = {"row": f"{request.id}:1", f"facts:{request.id}": request.facts_version}
    assert client.post("/inbox/batch", row | {"action": "approve"}).status_code == 409


@pytest.mark.parametrize("card", ["card_1111", "card_9999"], ids=["known", "made up"])
def test_modify_offers_the_ids_that_the_agent_has_seen(shop, page, card):
    options = re.findall(r"<option value=\"card[^>]*>([^<]*)", page.draw(shop.ask(card=card)))
    assert options == ["card_1111 — visa · Maya", "card_2222 — amex · Ivo"]


@pytest.mark.parametrize(
    ("typed", "said"), [("card_2222", "amex · Ivo"), ("card_3", "has seen no record with this id")]
)
def test_a_typed_id_is_explained(shop, page, typed, said):
    form = page(shop.ask(), "form", **{"f-0": typed}).text
    assert said in text(re.sub("<select.*</select>", "", form))


def test_a_draft_shows_the_new_preview_and_facts_and_changes_nothing(queue, shop, page):
    queue.rules({"when": "args.amount > 50", "approvals": 2})
    request = shop.ask()

    shown = text(page(request, "draft", **{"f-1": "60"}).text)

    for part in ("60.00 in all, with ••••••.", "left 40.00", "Needs 2 approvals", "Ledger at"):
        assert part in shown
    assert "would be refused. That is more" in text(page(request, "draft", **{"f-1": "200"}).text)
    assert page(request, "draft", **{"f-1": "30.00"}).status_code == 204
    assert queue.fresh(request).facts_version == request.facts_version


@pytest.mark.parametrize(("drafted", "is_kept"), [("20", True), ("25", False), (None, False)])
def test_the_audit_entry_has_a_new_preview_only_if_it_was_shown(
    queue, shop, page, drafted, is_kept
):
    request = shop.ask()
    drawn = page.draw(request)
    drawn += page(request, "draft", **{"f-1": drafted}).text if drafted else ""

    assert page(request, "decision", drawn, action="modify", **{"f-1": "20"}).status_code == 204

    (entry,) = queue.audit("interrupt.modified")
    assert entry["preview"].startswith("30.00 in all")
    assert ("20.00 in all" in str(entry)) == is_kept


def test_the_audit_entry_has_the_words_that_were_shown_until_they_are_erased(
    console, queue, shop, page, client
):
    request = shop.ask()
    console.send(request.session, "Hurry")
    drawn = page.draw(request)
    console.send(request.session, "Never shown")

    page(request, "decision", drawn, action="reject")

    (entry,) = queue.audit("interrupt.rejected")
    assert [each["text"] for each in entry["last_said"]] == ["Refund me, my PIN is ••••••", "Hurry"]
    assert [each["text"] for each in entry["unread_messages"]] == ["Hurry"]
    assert not re.search("8642|Never shown", str(entry))
    client.force_login(console.person("admin").user)
    seq = Entry.objects.get(action="interrupt.rejected").seq
    assert "Customer Refund me, my PIN is ••••••" in text(client.get(f"/audit/{seq}").text)
    console.cancel(request.session)
    erase_customer("maya", by=None)
    assert "Hurry" not in str([each.data for each in Details.objects.all()])
    assert not verification.verify().fault


def test_the_audit_entry_leaves_out_a_check_that_came_after_the_page_was_drawn(
    console, queue, page
):
    twice = [call("charge", card="4242", amount=1)] * 2
    console.start(Agent(name="till", model=ScriptedModel([twice, "Done."]), tools=queue.tools))
    first, second = console.requests()
    drawn = page.draw(second)
    console.decide(first)
    assert "The same call already ran" in text(page.draw(second))

    page(second, "decision", drawn, action="reject")

    assert "checks" not in queue.audit("interrupt.rejected")[0]
