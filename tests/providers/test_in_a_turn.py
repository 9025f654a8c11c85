from decimal import Decimal

import pytest

from agentconsole import Agent, File, tool
from agentconsole.providers import AnthropicModel, Price
from agentconsole.runtime.loops import BackgroundLoop
from sessions.log import events
from tests.harness.histories import assert_valid_for_anthropic, assert_valid_for_responses
from tests.harness.manual import defined_by, samples
from tests.providers.model_server import KEY, refusal, serving
from tests.providers.streams import (
    DONE,
    call_block,
    call_item,
    chunk,
    claude_stream,
    message_item,
    reasoning_item,
    response_stream,
    saying,
    text_block,
    thinking_block,
    usage_chunk,
)

DAY = 24 * 3600


@tool
def refund(amount: int) -> str:
    """Pay back."""
    return f"Paid {amount}"


@pytest.fixture
def serve():
    loop, running = BackgroundLoop("model-server"), []

    def serve(*answers):
        running.append(serving(*answers))
        return loop.submit(running[-1].__aenter__()).result()

    yield serve
    for each in running:
        loop.submit(each.__aexit__(None, None, None)).result()


def test_signed_thinking_goes_back_after_a_wait_of_days(console, serve):
    thought = thinking_block("Hm.", signature="signed")
    server = serve(
        claude_stream(thought, call_block("refund", '{"amount": 5}'), stop="tool_use"),
        claude_stream(text_block("Paid.")),
    )
    session = console.start(
        Agent(name="claude", model=server.model(AnthropicModel), tools=[refund])
    )
    console.advance(3 * DAY)
    console.decide(console.request(session))

    assert console.ending(session).text == "Paid."
    assert_valid_for_anthropic(body := server.received[-1].body)
    kept = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    assert body["messages"][1]["content"][0] == kept


def test_encrypted_reasoning_goes_back_after_a_wait_of_days(console, serve):
    thought = reasoning_item("Hm.")
    server = serve(
        response_stream(thought, call_item("refund", '{"amount": 5}')),
        response_stream(message_item("Paid.")),
    )
    session = console.start(Agent(name="gpt", model=server.model(api="responses"), tools=[refund]))
    console.advance(40 * DAY)
    console.decide(console.request(session))

    assert console.ending(session).text == "Paid."
    assert_valid_for_responses(body := server.received[-1].body)
    _, kept, called, result = body["input"]
    assert (kept, called["id"], result["output"]) == (thought[2], "fc_1", "Paid 5")


def test_a_refused_image_fails_neither_its_turn_nor_a_later_one(console, serve):
    server = serve(refusal(400, "test is not a multimodal model"), saying("One."), saying("Two."))
    photo = File("photo.png", b"\x89PNG\r\n\x1a\n")
    session = console.start(Agent(name="blind", model=server.model()), "See", files=[photo])
    console.send(session, "And now?")

    assert [each.text for each in console.events(session, events.AgentReplied)] == ["One.", "Two."]
    assert ["image_url" in str(each.body) for each in server.received] == [True, False, False]
    (failed,) = console.events(session, events.ModelFailed)
    assert ("without photo.png" in failed.error, failed.transient) == (True, False)


def test_a_call_cut_off_by_the_token_limit_asks_nobody_even_if_it_parses(console, serve):
    call = {"index": 0, "function": {"name": "refund", "arguments": '{"amount": 5}'}}
    server = serve([chunk("length", tool_calls=[call]), DONE], saying("Sorry."))
    session = console.start(Agent(name="cut", model=server.model(), tools=[refund]))
    assert (
        console.requests(session, status=None) == console.events(session, events.CallStarted) == []
    )
    assert server.received[-1].body["messages"][-1]["role"] == "tool"


def test_the_log_has_the_failed_attempts_the_fallbacks_reply_and_the_cost(console, serve):
    usage = usage_chunk(1000, 10)
    first = serve([chunk(content="Void")], refusal(401, f"Bad key {KEY}"))
    spare = serve([usage, *saying("Hello.")])
    models = [first.model(), spare.model(name="spare", price=Price(input=2, output=10))]
    session = console.start(Agent(name="hardy", model=models))

    (reply,) = console.events(session, events.AgentReplied)
    assert (reply.text, reply.model, session.cost) == ("Hello.", "openai:spare", Decimal("0.0021"))
    assert len(console.events(session, events.ModelFailed)) == 2
    assert KEY not in repr(console.events(session))


def test_the_manuals_samples_work(console, serve, monkeypatch):
    listed, own = map(defined_by, samples("models"))
    server = serve(claude_stream(text_block("Hi.")))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    assert console.ending(console.start(listed["support"])).text == "Hi."
    assert server.received[0].body["thinking"] == {"type": "adaptive", "display": "summarized"}
    assert console.ending(console.start(own["parrot"], "Polly")).text == "Polly"
