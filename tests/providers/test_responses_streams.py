import asyncio
import itertools
import json
from dataclasses import replace
from decimal import Decimal

import openai
import pytest

from agentconsole.providers import ContextOverflow, Price, Retries, Usage, UserMessage
from agentconsole.sdk.model import AttemptFailed, ReasoningDelta, TextDelta, ToolSpec
from tests.harness.histories import assert_valid_for_responses
from tests.providers.model_server import (
    HELLO,
    KEY,
    Answer,
    ask,
    ask_responses,
    continued,
    finish,
    refusal,
    serving,
    stall,
)
from tests.providers.streams import (
    DONE,
    call_item,
    chunk,
    frame,
    message_item,
    reasoning_item,
    response_events,
    response_stream,
    saying,
    sent,
)

WITH_TOOLS = replace(HELLO, tools=[ToolSpec(name, "", {}) for name in ("refund", "ping")])
OK = response_stream(message_item("Ok"))
OUTPUTS = [
    reasoning_item("Let me see.", "Two refunds."),
    message_item("Paying ", "now.", phase="commentary"),
    call_item("refund", '{"amount"', ":5}", id="fc_1"),
    call_item("refund", '{"amount"', ":6}", id="fc_2"),
    call_item("ping", id="fc_3"),
]
THOUGHTFUL = response_stream(*OUTPUTS)
CALLS = [("refund", '{"amount":5}'), ("refund", '{"amount":6}'), ("ping", "{}")]


def calls_of(reply):
    return [(call.name, call.arguments) for call in reply.calls]


def kinds(body):
    return [item.get("role") or item["type"] for item in body["input"]]


def test_text_and_reasoning_are_passed_on_as_they_come():
    exchange = ask_responses(response_stream(*OUTPUTS[:2], message_item("Done.", id="msg_2")))
    assert exchange.progress == [
        *map(ReasoningDelta, ["Let me see.", "\n\nTwo refunds."]),
        *map(TextDelta, ["Paying ", "now.", "\n\nDone."]),
    ]
    assert exchange.reply.text == "Paying now.\n\nDone."
    assert exchange.reply.reasoning == "Let me see.\n\nTwo refunds."
    assert exchange.received[0].path == "/responses"


def test_openais_own_client_reads_the_same_reply_from_the_stream():
    async def run():
        async with (
            serving(THOUGHTFUL) as server,
            openai.AsyncOpenAI(base_url=server.url, api_key=KEY) as client,
            client.responses.stream(model="test", input="Hello") as stream,
        ):
            theirs = await stream.get_final_response()
            return theirs, await server.model(api="responses").complete(HELLO, print)

    theirs, ours = finish(run())
    assert ours.text == theirs.output_text == "Paying now."
    assert calls_of(ours) == [(each.name, each.arguments or "{}") for each in theirs.output[2:]]


def changing(**fields):
    """A server that gives these fields this value wherever they stand."""

    def change(value):
        if isinstance(value, dict):
            return {key: fields.get(key, change(each)) for key, each in value.items()}
        return list(map(change, value)) if isinstance(value, list) else value

    return change


def leaving_out(*endings):
    return lambda events: [each for each in events if not each["type"].endswith(endings)]


def with_a_new_id_in_every_event(events):
    return [changing(id=f"id{n}", item_id=f"id{n}")(each) for n, each in enumerate(events)]


def interleaved(events):
    """The three calls take turns, an event each."""
    calls = [[each for each in events if each.get("output_index") == n] for n in (2, 3, 4)]
    mixed = [each for turn in itertools.zip_longest(*calls) for each in turn if each]
    return [*events[: -len(mixed) - 1], *mixed, events[-1]]


def with_each_item_done_twice(events):
    return [e for each in events for e in [each] * (1 + each["type"].endswith("item.done"))]


def with_arguments_as_objects(events):
    for each in events:
        for holder in (each, each.get("item", {}), *each.get("response", {}).get("output", [])):
            if holder.get("arguments"):
                holder["arguments"] = json.loads(holder["arguments"])
    return events


DIALECTS = {
    "as OpenAI sends it": [],
    "no index": [changing(output_index=None)],
    "index always 0": [changing(output_index=0)],
    "no ids": [changing(id=None, item_id=None, call_id="")],
    "no index and no ids": [changing(output_index=None, id=None, item_id=None, call_id=None)],
    "one id for all": [changing(id="a", item_id="a", call_id="a")],
    "a new id in every event": [with_a_new_id_in_every_event],
    "interleaved by index": [interleaved, changing(id=None, item_id=None)],
    "interleaved by id": [interleaved, changing(output_index=0)],
    "never announced": [leaving_out("item.added")],
    "never done": [leaving_out(".done")],
    "no deltas": [leaving_out(".delta")],
    "sent again whole": [with_each_item_done_twice],
    "arguments as an object": [with_arguments_as_objects],
}


@pytest.mark.parametrize("last_event", [changing(), changing(output=[])], ids=["whole", "empty"])
@pytest.mark.parametrize("changes", DIALECTS.values(), ids=DIALECTS)
def test_a_reply_comes_out_the_same_from_every_dialect(changes, last_event):
    events = response_events(*OUTPUTS)
    for change in (*changes, last_event):
        events = change(events)
    reply = ask_responses(list(map(frame, events))).reply
    assert (reply.text, calls_of(reply), reply.truncated) == ("Paying now.", CALLS, False)


def test_a_reply_that_comes_only_in_the_last_event_is_read():
    reply = ask_responses(THOUGHTFUL[-1:]).reply
    assert (reply.text, calls_of(reply)) == ("Paying now.", CALLS)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_noise_and_line_endings_change_nothing_when_sent_a_byte_at_a_time(ending):
    text = "Grüße\u2028\u2029\x85 😀"
    *stream, last = response_stream(message_item(text))
    noise = [
        b": keep-alive\n\nid: 1\nretry: 5\n\n",
        frame({"type": "keepalive"}),
        frame({"type": "response.novelty", "error": None}),
        frame({"type": "response.output_text.delta", "delta": None}),
        frame({"type": "response.output_item.done", "item": {"type": "web_search_call"}}),
    ]
    whole = b"".join([b"\xef\xbb\xbf", *stream, *noise, last, DONE]).replace(b"\n", ending)
    assert ask_responses([bytes([byte]) for byte in whole]).reply.text == text


def error_event(code, message="Sorry"):
    event = {"type": "error", "code": code, "message": message, "sequence_number": 9}
    return sent("responses", event)[0]


def failed(code, message="Sorry"):
    return response_stream(status="failed", error={"code": code, "message": message})[-1]


def incomplete(reason, *outputs):
    return response_stream(*outputs, status="incomplete", incomplete_details={"reason": reason})


HALF = response_stream(message_item("Half"), call_item("refund", "{}"))[:-1]
BROKEN = {
    "an error event": [*HALF, error_event("server_error")],
    "an error event with no name": [*HALF, error_event(None).partition(b"\n")[2], OK[-1]],
    "a rate limit in the stream": [*HALF, failed("rate_limit_exceeded", "context window")],
    "a failed response": [*HALF, failed("server_error")],
    "a failed response with no error": [*HALF, response_stream(status="failed")[-1]],
    "a failure called completed": [*HALF, OK[-1].replace(b'"completed"', b'"failed"')],
    "a reply that the server gave up": [*HALF, incomplete("reasoning_deadline_exceeded")[-1]],
    "no finish": [*HALF, DONE],
    "a dropped connection": Answer(HALF, hangs_up=True),
    "an event that is not JSON": [*HALF, b"data: {oops\n\n", OK[-1]],
}


@pytest.mark.parametrize("broken", BROKEN.values(), ids=BROKEN)
def test_nothing_of_a_broken_stream_is_kept(broken):
    exchange = ask_responses(broken, OK)
    assert (exchange.reply.text, exchange.reply.calls) == ("Ok", [])
    assert list(map(type, exchange.progress)) == [TextDelta, AttemptFailed, TextDelta]


@pytest.mark.parametrize(
    "answer",
    [
        [failed("invalid_prompt")],
        [failed("misalignment_policy_violation")],
        [failed("data_residency_mismatch")],
        [error_event("credit_balance_exhausted")],
        incomplete("content_filter", message_item("Well")),
        refusal(401),
    ],
)
def test_what_waiting_cannot_cure_is_not_retried(answer):
    exchange = ask_responses(answer)
    assert (len(exchange.received), exchange.error.transient) == (1, False)


def test_a_history_that_is_too_long_asks_for_compaction():
    error = ask_responses([error_event("context_length_exceeded")]).error
    assert isinstance(error, ContextOverflow)


def test_a_finished_reply_stands_though_the_connection_then_drops_or_stays_open():
    for ending in (Answer(OK, hangs_up=True), [*OK, stall]):
        exchange = ask_responses(ending)
        assert (exchange.reply.text, len(exchange.received)) == ("Ok", 1)


def test_a_stream_that_stalls_or_only_keeps_alive_times_out():
    alive = [frame({"type": "keepalive"}), lambda: asyncio.sleep(0.01)] * 10_000
    for rest in ([stall], alive):
        exchange = ask_responses([*HALF, *rest], idle_timeout=0.2, retries=Retries(attempts=1))
        assert " came for " in str(exchange.error)


def test_arguments_cut_off_by_the_token_limit_are_marked_and_not_repaired():
    stream = incomplete("max_output_tokens", call_item("refund", '{"amount":5'))
    for each in (stream, [*stream[:-1], stream[-1].replace(b".incomplete", b".completed")]):
        reply = ask_responses(each).reply
        assert (reply.truncated, calls_of(reply)) == (True, [("refund", '{"amount":5')])


def test_a_refusal_is_the_replys_text():
    opening, _, done = message_item()
    delta = {"type": "response.refusal.delta", "content_index": 0, "delta": "I cannot."}
    done["content"] = [{"type": "refusal", "refusal": "I cannot."}]
    exchange = ask_responses(response_stream((opening, [delta], done)))
    assert (exchange.reply.text, exchange.progress) == ("I cannot.", [TextDelta("I cannot.")])


def test_usage_is_priced_exactly_and_estimated_when_it_is_missing():
    usage = {
        "input_tokens": 1000,
        "input_tokens_details": {"cached_tokens": 400, "cache_write_tokens": 100},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 20},
        "total_tokens": 1030,
    }
    price = Price(input=2, output=10, cache_read=0.1, cache_write=2.5)
    counted = ask_responses(response_stream(message_item("Hi"), usage=usage), price=price)
    assert counted.reply.usage == Usage(1000, 30, 400, Decimal("0.00159"))
    assert ask_responses(OK, price=price).reply.usage == Usage(4, 1)


def test_reasoning_goes_back_unchanged_and_in_place_and_the_server_stores_nothing():
    request = continued(WITH_TOOLS, ask_responses(THOUGHTFUL).reply)
    body = ask_responses(OK, request=request).body
    assert_valid_for_responses(body)
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert body["input"][2:4] == [OUTPUTS[0][2], OUTPUTS[1][2]]
    assert [(each["id"], each["call_id"]) for each in body["input"][4:7]] == [
        ("fc_1", "c1_0"),
        ("fc_2", "c1_1"),
        ("fc_3", "c1_2"),
    ]


def test_plain_reasoning_from_an_open_model_goes_back_too():
    opening = {"type": "reasoning", "id": "rs_1", "summary": []}
    delta = {"type": "response.reasoning_text.delta", "content_index": 0, "delta": "Hm."}
    done = opening | {"content": [{"type": "reasoning_text", "text": "Hm."}]}
    reply = ask_responses(response_stream((opening, [delta], done), OUTPUTS[2])).reply
    assert reply.reasoning == "Hm."
    assert ask_responses(OK, request=continued(WITH_TOOLS, reply)).body["input"][2] == done


@pytest.mark.parametrize(
    ("outputs", "model", "expected"),
    [
        (OUTPUTS[:2], "other", ["assistant"]),
        ([reasoning_item("Hm.", encrypted=None), OUTPUTS[1]], "test", ["assistant"]),
        (OUTPUTS[:1], "test", []),
    ],
    ids=["to another model", "with no content", "with nothing after it"],
)
def test_reasoning_that_would_be_refused_is_not_sent(outputs, model, expected):
    request = continued(HELLO, ask_responses(response_stream(*outputs)).reply, UserMessage("And?"))
    body = ask_responses(OK, request=request, name=model).body
    assert kinds(body)[2:-1] == expected
    assert not any("id" in each for each in body["input"])


@pytest.mark.parametrize(
    "stale",
    [
        refusal(400, "The encrypted content gAAA...DQ== could not be verified."),
        refusal(404, "Item with id 'rs_1' not found."),
        [error_event("invalid_encrypted_content", "Encrypted content could not be decrypted.")],
    ],
)
def test_reasoning_that_the_server_no_longer_accepts_is_dropped_once_and_for_all(stale):
    second = continued(WITH_TOOLS, ask_responses(THOUGHTFUL).reply)
    fresh = response_stream(reasoning_item(id="rs_2"), call_item("ping", id="fc_4"))
    recovery = ask_responses(stale, fresh, request=second)
    assert ["reasoning" in kinds(each.body) for each in recovery.received] == [True, False]

    items = ask_responses(OK, request=continued(second, recovery.reply)).body["input"]
    assert [each["id"] for each in items if "id" in each] == ["rs_2", "fc_4"]


def test_a_conversation_goes_from_either_api_to_the_other_and_back():
    call = {"index": 0, "id": "a", "function": {"name": "ping", "arguments": "{}"}}
    on_chat = ask([chunk(reasoning_content="Hm."), chunk("tool_calls", tool_calls=[call])])
    request = continued(WITH_TOOLS, on_chat.reply)
    request = continued(request, ask_responses(THOUGHTFUL, request=request).reply)

    back = ask(saying("Paid."), request=request)
    assert [len(each.get("tool_calls", ())) for each in back.body["messages"][2:5]] == [1, 0, 3]
    assert "sealed" not in str(back.body)
    body = ask_responses(OK, request=continued(request, back.reply, UserMessage("Thanks"))).body
    assert_valid_for_responses(body)
    assert kinds(body)[2:5] == ["function_call", "function_call_output", "reasoning"]
    assert body["input"][-2]["content"] == "Paid."
