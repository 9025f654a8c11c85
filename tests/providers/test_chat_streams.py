from dataclasses import replace
from decimal import Decimal

import pytest

from agentconsole.providers import Price, Usage
from agentconsole.sdk.model import ReasoningDelta, TextDelta, ToolSpec
from tests.providers.model_server import HELLO, ask, continued
from tests.providers.streams import (
    DONE,
    chunk,
    frame,
    odd_chunk,
    saying,
    usage_chunk,
)

WITH_TOOLS = replace(HELLO, tools=[ToolSpec(name, "", {}) for name in ("refund", "ping")])
FIVE, SIX, PING = ("refund", '{"amount":5}'), ("refund", '{"amount":6}'), ("ping", "{}")


def piece(name=None, arguments=None, **fields):
    return {**fields, "function": {"name": name, "arguments": arguments}}


DIALECTS = {
    "interleaved by index": (
        [
            piece("refund", "", index=0, id="a"),
            piece("refund", '{"amount"', index=1, id="b"),
            piece(None, '{"amount":5}', index=0),
            piece(None, ":6}", index=1),
        ],
        [FIVE, SIX],
    ),
    "interleaved by id alone": (
        [
            piece("refund", '{"amount"', id="a"),
            piece("refund", '{"amount"', id="b"),
            piece(None, ":5}", id="a"),
            piece(None, ":6}", id="b"),
        ],
        [FIVE, SIX],
    ),
    "index always 0": ([piece(*FIVE, index=0, id="a"), piece(*SIX, index=0, id="b")], [FIVE, SIX]),
    "no index and no id": (
        [piece("ping"), piece(*FIVE), piece("refund"), piece(None, SIX[1])],
        [PING, FIVE, SIX],
    ),
    "one id for all": (
        [piece(*FIVE, index=0, id="a"), piece(*FIVE, index=1, id="a")],
        [FIVE, FIVE],
    ),
    "late id": ([piece("refund", index=0, id=""), piece(None, FIVE[1], index=0, id="a")], [FIVE]),
    "late name": ([piece(None, FIVE[1], index=0), piece("refund", index=0)], [FIVE]),
    "a new id in each piece": (
        [piece("refund", '{"amount"', index=0, id="a"), piece(None, ":5}", index=0, id="b")],
        [FIVE],
    ),
    "name repeated": (
        [piece("refund", '{"amount"'), piece("refund", ":5}"), piece("refund", "")],
        [FIVE],
    ),
    "name in pieces": ([piece("ref", index=0), piece("und", FIVE[1], index=0)], [FIVE]),
    "sent again whole": ([piece(*FIVE, index=0, id="a"), piece(*FIVE, index=0, id="a")], [FIVE]),
    "empty arguments": ([piece("ping", "", index=0)], [PING]),
    "arguments as an object": ([piece("refund", {"amount": 5}, index=0)], [FIVE]),
}


@pytest.mark.parametrize("finish", ["tool_calls", "stop"])
@pytest.mark.parametrize(("pieces", "expected"), DIALECTS.values(), ids=DIALECTS)
def test_calls_come_out_the_same_from_every_dialect(pieces, expected, finish):
    stream = [*(odd_chunk(tool_calls=[each]) for each in pieces), chunk(finish), DONE]
    reply = ask(stream, request=WITH_TOOLS).reply
    assert [(call.name, call.arguments) for call in reply.calls] == expected
    assert not reply.truncated


def test_text_and_reasoning_are_passed_on_as_they_come():
    exchange = ask([chunk(reasoning_content="Hm."), chunk(content="Good "), *saying("day")])
    assert exchange.progress == [ReasoningDelta("Hm."), TextDelta("Good "), TextDelta("day")]
    reply = exchange.reply
    assert (reply.text, reply.reasoning, reply.model) == ("Good day", "Hm.", "openai:test")


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_noise_and_line_endings_change_nothing_when_sent_a_byte_at_a_time(ending):
    text = "Grüße\u2028\u2029\x85 😀"
    stream = [
        b"\xef\xbb\xbf" + chunk(content=text, tool_calls=None, refusal=None),
        b": keep-alive\n\nid: 1\nretry: 5\n\n",
        frame({"choices": [], "usage": None, "error": None}),
        frame({"choices": [{"index": None, "delta": None}]}),
        b'data:{"choices":\ndata: null}\n\n',
        chunk("stop"),
    ]
    sent = b"".join(stream).replace(b"\n", ending)
    assert ask([bytes([byte]) for byte in sent]).reply.text == text


def test_a_surrogate_pair_that_two_chunks_share_is_one_character():
    assert ask([chunk(content="\ud83d"), *saying("\ude00")]).reply.text == "😀"


def test_arguments_cut_off_by_the_token_limit_are_marked_and_not_repaired():
    cut = piece("refund", '{"amount":5', index=0)
    reply = ask([chunk(tool_calls=[cut]), chunk("length"), chunk("stop"), DONE]).reply
    assert reply.truncated
    assert reply.calls[0].arguments == '{"amount":5'


def test_a_refusal_is_the_replys_text_and_a_filtered_reply_is_a_failure():
    assert ask([chunk(refusal="I cannot."), chunk("stop")]).reply.text == "I cannot."
    filtered = ask([chunk(content="Well"), chunk("content_filter"), DONE])
    assert "content filter" in str(filtered.error)
    assert len(filtered.received) == 1


def test_usage_is_the_last_running_total_and_is_priced_exactly():
    def usage(output):
        return usage_chunk(1000, output, prompt_tokens_details={"cached_tokens": 400})

    stream = [usage(1), chunk(content="Hi"), usage(2), chunk("stop"), usage(30), DONE]
    price = Price(input=2.5, output=10, cache_read=0.1)
    assert ask(stream, price=price).reply.usage == Usage(1000, 30, 400, Decimal("0.00184"))


def test_thinking_that_gemini_counts_only_in_the_total_is_output():
    stream = [usage_chunk(100, 10, total_tokens=610), *saying("Hi")]
    reply = ask(stream, price=Price(input=1, output=10)).reply
    assert reply.usage == Usage(100, 510, 0, Decimal("0.0052"))


def test_missing_usage_is_estimated_and_has_no_cost():
    usage = ask(saying("word " * 80), price=Price(input=1, output=1)).reply.usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == (4, 101, None)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_goes_back_in_its_own_field_and_only_to_its_own_model(field):
    signed = {"google": {"thought_signature": "sig"}}
    call = piece("ping", index=0, extra_content=signed)
    reply = ask([chunk(**{field: "Hm."}), chunk("stop", tool_calls=[call])]).reply
    request = continued(WITH_TOOLS, reply)

    own = ask(saying("Ok"), request=request).body["messages"][2]
    assert (own[field], own["tool_calls"][0]["extra_content"]) == ("Hm.", signed)
    other = ask(saying("Ok"), request=request, name="other").body["messages"][2]
    assert other.keys() == {"role", "content", "tool_calls"}
    assert "extra_content" not in other["tool_calls"][0]


def test_signed_reasoning_details_go_back_whole():
    def detail(**fields):
        return chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, **fields}])

    stream = [detail(text="One ", signature=""), detail(text="two"), detail(signature="sig")]
    request = continued(HELLO, ask([*stream, *saying("Hi")]).reply)
    assert ask(saying("Ok"), request=request).body["messages"][2]["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "One two", "signature": "sig"}
    ]
