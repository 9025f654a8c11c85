from dataclasses import replace
from decimal import Decimal

import pytest

from agentconsole.providers import (
    ContextOverflow,
    Price,
    Reply,
    Usage,
    UserMessage,
    call,
)
from agentconsole.sdk.model import ReasoningDelta, TextDelta, ToolSpec
from tests.harness.histories import assert_valid_for_anthropic
from tests.providers.model_server import HELLO, KEY, ask_claude, continued, refusal
from tests.providers.streams import (
    call_block,
    claude_stream,
    frame,
    text_block,
    thinking_block,
)

WITH_TOOLS = replace(HELLO, tools=[ToolSpec("refund", "Pay back.", {"type": "object"})])
OK = claude_stream(text_block("Ok"))
THOUGHTFUL = claude_stream(
    thinking_block("Let me ", "see.", signature="one"),
    [{"type": "redacted_thinking", "data": "opaque"}],
    text_block("Paying ", "now."),
    call_block("refund", "", '{"amount"', ": 480.10}"),
    thinking_block(signature="two"),
    text_block(),
    call_block("refund"),
    stop="tool_use",
)


def kinds(message):
    return [block["type"] for block in message["content"]]


def test_a_reply_streams_its_thinking_and_text_and_keeps_its_calls_as_written():
    exchange = ask_claude([frame({"type": "ping"}), frame({"type": "novelty"}), *THOUGHTFUL])
    assert exchange.progress == [
        *map(ReasoningDelta, ["Let me ", "see."]),
        *map(TextDelta, ["Paying ", "now."]),
    ]
    assert (exchange.reply.text, exchange.reply.reasoning) == ("Paying now.", "Let me see.")
    assert [each.arguments for each in exchange.reply.calls] == ['{"amount": 480.10}', "{}"]
    sent = exchange.received[0]
    assert sent.path == "/v1/messages"
    assert (sent.headers["x-api-key"], sent.headers["anthropic-version"]) == (KEY, "2023-06-01")


def test_thinking_goes_back_unchanged_and_in_place_with_all_results_in_one_message():
    request = continued(WITH_TOOLS, ask_claude(THOUGHTFUL).reply, UserMessage("Thanks"))
    body = ask_claude(OK, request=request).body
    assert_valid_for_anthropic(body)
    _, said, answered = body["messages"]
    assert said["content"] == [
        {"type": "thinking", "thinking": "Let me see.", "signature": "one"},
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "text", "text": "Paying now."},
        {"type": "tool_use", "id": "c1_0", "name": "refund", "input": {"amount": 480.1}},
        {"type": "thinking", "thinking": "", "signature": "two"},
        {"type": "tool_use", "id": "c1_1", "name": "refund", "input": {}},
    ]
    assert kinds(answered) == ["tool_result", "tool_result", "text"]


def test_another_model_is_not_shown_the_thinking():
    request = continued(WITH_TOOLS, ask_claude(THOUGHTFUL).reply)
    said = ask_claude(OK, request=request, name="other").body["messages"][1]
    assert kinds(said) == ["text", "tool_use", "tool_use"]


def test_thinking_that_a_changed_history_voided_is_dropped_once_and_for_all():
    stale = refusal(400, "messages.1.content.0: Invalid `signature` in `thinking` block.")
    second = continued(WITH_TOOLS, ask_claude(THOUGHTFUL).reply)
    recovery = ask_claude(stale, THOUGHTFUL, request=second)
    assert ["thinking" in kinds(each.body["messages"][1]) for each in recovery.received] == [
        True,
        False,
    ]

    messages = ask_claude(OK, request=continued(second, recovery.reply)).body["messages"]
    assert ["thinking" in kinds(each) for each in messages[1::2]] == [False, True]


SHOWN = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("claude-sonnet-5-6", {}, SHOWN),
        ("us.anthropic.claude-fable-5", {}, SHOWN),
        ("claude-opus-4-8", {"thinking": {"type": "adaptive"}}, SHOWN),
        ("claude-opus-4-8", {}, None),
        ("claude-3-5-haiku-20241022", {}, None),
        ("claude-opus-5", {"thinking": None}, None),
        ("claude-opus-5", {"thinking": {"type": "disabled"}}, {"type": "disabled"}),
        (
            "claude-opus-5",
            {"thinking": SHOWN | {"display": "omitted"}},
            SHOWN | {"display": "omitted"},
        ),
    ],
)
def test_a_model_that_thinks_is_asked_to_show_it_and_none_is_made_to_think(
    name, settings, expected
):
    assert ask_claude(OK, name=name, settings=settings).body.get("thinking") == expected


def test_a_thinking_budget_waits_for_the_next_turn_when_another_model_began_this_one():
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 20_000}}
    midway = continued(WITH_TOOLS, Reply(calls=[call("refund")], model="openai:gpt-6.2-sol"))
    assert "thinking" not in ask_claude(OK, request=midway, settings=thinking).body

    next_turn = continued(midway, Reply("Done."), UserMessage("More"))
    body = ask_claude(OK, request=next_turn, settings=thinking).body
    assert body["thinking"]["budget_tokens"] < body["max_tokens"]


def test_the_tools_the_instructions_and_the_last_two_requests_are_marked_for_caching():
    request = WITH_TOOLS
    for _ in range(3):
        request = continued(request, Reply(calls=[call("refund")]))
    body = ask_claude(OK, request=request).body
    assert body["tools"][-1]["cache_control"] == body["system"][-1]["cache_control"]
    marked = ["cache_control" in each["content"][-1] for each in body["messages"]]
    assert marked == [False] * 4 + [True, False, True]
    assert "cache" not in str(
        ask_claude(OK, request=request, settings={"cache_control": None}).body
    )


def test_usage_counts_cached_tokens_as_input_and_prices_each_kind():
    counts = {
        "input_tokens": 10,
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 200,
        "output_tokens": 1,
    }
    price = Price(input=3, output=15, cache_read=0.3, cache_write=3.75)
    reply = ask_claude(claude_stream(text_block("Hi"), usage=counts), price=price).reply
    assert reply.usage == Usage(1210, 9, 1000, Decimal("0.001215"))


def test_a_call_cut_off_by_the_token_limit_is_marked_and_not_repaired():
    reply = ask_claude(claude_stream(call_block("refund", '{"amount": 5'), stop="max_tokens")).reply
    assert (reply.truncated, reply.calls[0].arguments) == (True, '{"amount": 5')


def test_an_overload_in_the_stream_and_a_stream_cut_short_are_tried_again():
    overloaded = frame({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})
    exchange = ask_claude([*THOUGHTFUL[:9], overloaded], THOUGHTFUL[:-2], OK)
    assert (exchange.reply.text, exchange.reply.calls, len(exchange.received)) == ("Ok", [], 3)


def test_a_refusal_fails_at_once_and_a_full_window_asks_for_compaction():
    declined = ask_claude(claude_stream(call_block("refund", "{}"), stop="refusal"))
    assert (declined.reply, declined.error.transient, len(declined.received)) == (None, False, 1)
    full = ask_claude(claude_stream(text_block("And"), stop="model_context_window_exceeded"))
    assert isinstance(full.error, ContextOverflow)
