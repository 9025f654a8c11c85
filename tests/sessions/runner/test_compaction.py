import itertools

from agentconsole import tool
from agentconsole.providers import Reply, Usage, call
from agentconsole.sdk.model import ContextOverflow
from sessions.log import events
from sessions.runner.model import compaction
from tests.harness.histories import assert_valid_for_both_providers

page = tool(effect="read", name="page")(lambda number: f"Page {number}: " + "word " * 200)


def summarising(replies):
    replies = iter(replies)
    return lambda r: "The gist." if r.instructions == compaction.INSTRUCTIONS else next(replies)


def pages(numbers):
    return [[call("page", number=n), call("page", number=-n)] for n in numbers]


def test_a_long_history_is_summarised_and_decisions_and_writes_survive(console, shop):
    refunds = [call("refund", order_id=order, amount=5) for order in "789"]
    script = summarising([*refunds[:2], *pages(range(1, 15)), refunds[2], "Done."])
    session = console.start(shop.agent(script, tools=[page], compact_at=3000))
    console.decide(console.request())
    console.decide(console.request(), "reject", comment="Only one refund")
    before_the_pause = shop.model.requests[-1].messages
    console.decide(console.request())

    summary, *recent = shop.model.requests[-1].messages
    assert len(console.events(session, events.ContextCompacted)) >= 2
    assert "The gist." in summary.text
    assert 'refund {"order_id":"7","amount":"5"} ended as ok: Refunded 5' in summary.text
    assert "Refund $5 on order 8: rejected.  Only one refund" in summary.text
    assert recent[-3].text == page(-14)
    assert [summary, *recent[:-2]] == before_the_pause  # read back from the log, it is the same
    assert len(console.results(session)) == 31
    for request in shop.model.requests:
        assert_valid_for_both_providers(request)
        assert sum(len(message.text) for message in request.messages) < 3000 * 3.5


def test_context_too_long_leads_to_compaction_and_one_more_try(console, shop):
    script = summarising([*pages([1, 2, 3]), ContextOverflow("Too long"), "Done."])
    session = console.start(shop.agent(script, tools=[page], compact_at=None))
    assert console.ending(session).text == "Done."
    assert [each.overflowed for each in console.events(session, events.ContextCompacted)] == [True]


def test_a_summary_is_asked_for_with_the_agents_settings_but_not_in_its_format(console, shop):
    private = {"store": False, "provider": {"data_collection": "deny"}}
    json_only = {"response_format": {"type": "json_object"}}
    settings = {"max_tokens": 900, "stop": "\n", "openai": private | json_only}
    script = summarising([*pages([1, 2, 3]), ContextOverflow("Too long"), "Done."])
    console.start(shop.agent(script, tools=[page], settings=settings))

    (asked,) = [r for r in shop.model.requests if r.instructions == compaction.INSTRUCTIONS]
    assert asked.settings == {"max_tokens": 900, "openai": private}


def test_a_summary_that_the_agents_token_limit_cuts_short_is_written_again(console, shop):
    replies = iter([*pages([1, 2, 3]), ContextOverflow("Too long"), "Done."])

    def script(request):
        if request.instructions != compaction.INSTRUCTIONS:
            return next(replies)
        assert request.settings["store"] is False
        is_limited = "max_tokens" in request.settings
        return Reply("The" if is_limited else "The gist.", truncated=is_limited, usage=Usage(10, 1))

    agent = shop.agent(script, tools=[page], settings={"max_tokens": 20, "store": False})
    (compacted,) = console.events(console.start(agent), events.ContextCompacted)
    assert (compacted.summary, compacted.usage.input_tokens) == ("The gist.", 20)


def test_compaction_never_loops(console, shop):
    always = itertools.chain(pages(range(1, 9)), itertools.repeat(ContextOverflow("Too long")))
    session = console.start(shop.agent(summarising(always), tools=[page]))
    assert (session.status, console.ending(session).detail) == ("failed", "Too long")
    assert len(console.events(session, events.ContextCompacted)) == 1


def test_a_single_message_that_is_too_long_fails_with_the_providers_words(console, shop):
    session = console.start(shop.agent(ContextOverflow("Too long")))
    assert (console.ending(session).detail, len(shop.model.requests)) == ("Too long", 1)


def test_a_secret_argument_is_kept_from_the_summary_that_people_read(console, shop):
    unlock = tool(effect="read", name="unlock", secret=["pin"])(lambda pin: f"{pin} is right")
    script = [call("unlock", pin="93817"), *pages([1, 2, 3]), ContextOverflow("Too long"), "Done."]
    console.start(shop.agent(summarising(script), tools=[page, unlock]))

    summarised = [r for r in shop.model.requests if r.instructions == compaction.INSTRUCTIONS]
    assert "unlock(" in repr(summarised)
    assert "93817" not in repr(summarised)
