import re

import pytest
from django.template import Context as TemplateContext
from django.template import Template

from agentconsole import (
    Agent,
    Context,
    Image,
    Link,
    Region,
    Table,
    Text,
    ToolError,
    tool,
    workflow,
)
from agentconsole.providers import ModelError, Reply, ScriptedModel, call
from agentconsole.runtime.masking import MASK
from interventions.policy import changes
from interventions.policy.files import read_rules
from sessions import actions
from sessions.log import events
from sessions.log.append import locked_log
from tests.harness.timeline import words_of


@tool(effect="read")
def look_up(key: str) -> str:
    """Read."""
    if key == "missing":
        raise ToolError("There is no such key.")
    return "x" * int(key) if key.isdigit() else f"Found {key}"


@tool(summary="Pay {amount}", secret=["pin"])
def pay(amount: int, pin: str = "unused-pin") -> str:
    """Write."""
    if amount == 13:
        raise TimeoutError("The bank hung up")
    return f"Paid {amount} with {pin}"


def clerk(*script, **options):
    return Agent(name="clerk", model=ScriptedModel(script), tools=[look_up, pay], **options)


@pytest.fixture
def told(session_page):
    return lambda session, **query: words_of(session_page(session, **query))


def test_reads_in_a_row_fold_into_one_line_but_a_failed_one_stands_out(console, told):
    reads = [call(look_up, key=key) for key in ("a", "b", "c", "missing")]
    page = told(console.start(clerk(reads[:2], reads[2], reads[3], "Done.")))

    assert "3 read-only calls" in page
    assert re.search(r"look_up Failed .*There is no such key\. .*Done\. .*Turn completed", page)


def test_each_of_parallel_calls_shows_its_own_fate_and_who_or_which_rule_decided(console, told):
    agent = console.add(clerk([call(pay, amount=n) for n in (1, 20, 30, 40, 999)], "Done."))
    rules = """
        rule = [
            {name = "tiny", tool = "pay", when = "args.amount < 5", then = "allow"},
            {name = "huge", tool = "pay", when = "args.amount > 500", then = "deny"},
        ]
    """
    changes.save(read_rules(rules), by="test")
    session = console.start(agent)
    by_amount = {each.args["amount"]: each for each in console.requests()}
    console.decide(by_amount[20], "reject", comment="Not today")
    console.decide(by_amount[30], "modify", args={"amount": 25, "pin": MASK}, comment="Less")

    page = told(session)

    assert "5 calls in parallel" in page
    assert re.search(r"Pay 1 Done \d+ ms allowed by the rule tiny", page)
    assert re.search(r"Pay 20 Rejected not run rejected by operator .*“Not today”", page)
    assert re.search(r"modified by operator .*Proposed Executed amount 30 25 “Less”", page)
    assert re.search(r"Pay 40 Waiting .*Open the request", page)
    assert "Denied not run denied by the rule huge" in page


def test_no_view_of_a_call_shows_its_secret(console, session_page):
    session = console.start(clerk(call(pay, amount=9, pin="s3cret-pin"), "Done."))
    console.decide(console.request(), "modify", args={"amount": 8, "pin": MASK})
    console.settle(session)

    pages = [session_page(session, at=seq) for seq in range(1, session.last_seq + 1)]
    pages.append(session_page(session, "/steps", **{"from": 1}))

    assert not [page for page in pages if "s3cret" in page]
    assert f"Paid 8 with {MASK}" in words_of(pages[-1])


def test_an_unknown_outcome_is_told_with_how_it_was_settled(console, told):
    session = console.start(clerk(call(pay, amount=13), "Done."))
    console.decide(console.request())
    assert re.search("unknown outcome is waiting for a decision .*The bank hung up", told(session))

    console.decide(console.request(), "answer", value="It went through", by="operator2")

    assert "Its unknown outcome was confirmed as done by operator2" in told(session)


def test_a_workflow_shows_its_steps_questions_evidence_and_answer_but_not_itself(
    console, session_page
):
    photo = Image("a.png", b"\x89PNG\r\n\x1a\n", regions=[Region(0.25, 0.5, 0.5, 0.1, "A dent")])
    evidence = [photo, Table([{"a": 1}, {"b": "<i>"}], "Sums"), Text("Hm"), Link("https://x.test")]

    @workflow
    def inspect(ctx: Context, message: str):
        ctx.step("measure", lambda: 42, effect="read")
        return f"You said {ctx.ask('Is it fine?', code='fine', evidence=evidence)}"

    session = console.start(inspect)
    console.decide(console.request(), "answer", value="yes")

    markup = session_page(session)
    page = words_of(markup)
    assert re.search(r"Step measure 42 \d+ ms Result42", page)
    assert re.search(r"Question fine answered by operator .*Is it fine\? .*1A dent", page)
    assert re.search(r"Sums a b 1 <i> Hm https://x.test yes .*You said yes", page)
    assert '<rect x="25.00%" y="50.00%" width="50.00%" height="10.00%"' in markup
    assert "turn-" not in markup
    assert "earlier call" not in page


def test_a_sub_agent_and_its_parent_link_to_each_other(console, session_page):
    child_agent = clerk("All paid.")
    model = ScriptedModel([call("clerk", task="Pay up"), "Done."])
    parent = console.start(Agent(name="boss", model=model, tools=[child_agent]))
    child = parent.children.get()

    assert f'href="/sessions/{child.id}">Open the sub-agent' in session_page(parent)
    assert f'href="/sessions/{parent.id}"' in session_page(child)
    assert words_of(session_page(parent)).count("Sub-agent clerk Pay up") == 1
    assert "boss Task Pay up" in words_of(session_page(child))


def test_a_long_result_is_cut_openly_and_can_be_had_whole(console, session_page, client):
    page = session_page(console.start(clerk([call(look_up, key=n) for n in ("3000", "60000")], "")))

    links = re.findall(r'href="([^"]+)"[^>]*>(?:Open|Download) the whole result', page)

    assert [client.get(link).content for link in links] == [b"x" * 3000, b"x" * 60000]
    assert "x" * 2001 not in page


def test_a_message_is_marked_as_queued_until_the_agent_has_read_it(console, told):
    session = console.start(clerk(call(pay, amount=9), "Done."))
    console.send(session, "Be brief", author="staff")
    assert "supervisor Instruction Be brief Queued." in told(session)

    console.decide(console.request())

    assert "Queued." not in told(session)


def test_a_turn_that_does_not_complete_ends_with_its_reason(console, told):
    failed = console.start(clerk(ModelError("The key was refused.")))
    assert re.search("Turn failed .*The key was refused", told(failed))

    limited = console.start(clerk(call(look_up, key="a"), "So far.", max_steps=2))
    assert "Turn ended at its step limit" in told(limited)


def test_a_loop_guard_is_a_line_of_its_own(console, told):
    session = console.start(clerk(*[call(look_up, key="a")] * 3))
    console.decide(console.request(), "reject")

    assert "The agent paused, and was stopped by operator" in told(session)


def test_a_fork_does_not_offer_the_originals_request(console, told):
    original = console.start(clerk(call(pay, amount=9), "Done."))
    fork = console.settle(actions.fork(original.id, by=console.person("supervisor")))

    assert "pay left undecided by the fork" in told(fork)
    assert "Open the request" not in told(fork)
    assert "Forks From event" in told(original)


class Annotated(events.Payload):
    type = "test.annotated"
    text: str

    def describe(self):
        return self.text


def test_compaction_holds_usage_and_a_higher_layers_events_are_told(console, told):
    session = console.start(clerk(Reply("Hi", reasoning="Greet them")))
    with locked_log(session.id) as log:
        summary = {"summary": "They said hello.", "record": ("Paid 9",), "tokens_before": 31200}
        usage = events.TokenUsage(input_tokens=48_000, cost="0.31")
        log.append(events.ContextCompacted(through=1, load_from=1, usage=usage, **summary))
        log.append(events.SessionHeld(reason="clerk is paused."))
        log.append(Annotated(text="Somebody <b>left</b> a note."))

    page = told(session)

    assert "Reasoning Greet them" in page
    assert re.search("compacted, from 31,200 .*They said hello. Kept word for word Paid 9", page)
    assert "The turn is on hold. clerk is paused." in page
    assert "Somebody <b>left</b> a note." in page
    assert re.search(r"Tokens 48,0\d\d Cost \$0.31", page)


def test_hostile_text_stays_text_wherever_it_comes_from(console, session_page):
    hostile = "<script>1</script>\u202e\x00\ud800 ![x](https://x.test/a.png)"
    script = Reply(hostile, [call(look_up, key="<script>"), call("<script>")], hostile), "Done."

    page = session_page(console.start(clerk(*script), hostile, metadata={hostile: hostile}))

    assert not re.search("<script>|\u202e|\x00|<img", page)
    assert "U+202E" in page


def test_the_compact_timeline_has_no_controls_and_can_stop_at_an_event(console):
    session = console.start(clerk(["One moment.", call(pay, amount=9)], "All done."))
    asked_at = session.last_seq
    console.decide(console.request())
    tag = Template("{% load timeline %}{% timeline session compact=True through=seq %}")

    markup = tag.render(TemplateContext({"session": console.settle(session), "seq": asked_at}))

    assert re.search("clerk One moment. .*pay is waiting for a decision", words_of(markup))
    assert not re.search("All done|<button|<a ", markup)


def test_after_a_stop_a_queued_message_says_that_it_was_not_read(console, told):
    session = console.start(clerk(call(pay, amount=5), "Done."))
    assert "reads it at its next step" in told(console.send(session, "Make it 6"))

    page = told(console.cancel(session))
    assert "Make it 6 Not read, because the turn was stopped" in page
    assert "next step" not in page
    assert "Not read" not in told(console.send(session, "Go on"))
