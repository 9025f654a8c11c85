import asyncio
import logging
import socket
import traceback

import pytest

from agentconsole.providers import (
    AnthropicModel,
    ContextOverflow,
    ModelError,
    OpenAIModel,
    Retries,
    ScriptedModel,
    resolve,
)
from agentconsole.sdk.model import AttemptFailed, TextDelta
from tests.providers.model_server import HELLO, KEY, Answer, ask, finish, refusal, serving, stall
from tests.providers.streams import (
    DONE,
    chunk,
    frame,
    odd_chunk,
    saying,
)

HALF = chunk(
    content="Half", tool_calls=[{"index": 0, "function": {"name": "refund", "arguments": "{}"}}]
)
BROKEN = {
    "an error in the stream": [HALF, frame({"error": {"message": "Busy", "code": 503}}), DONE],
    "an error event": [HALF, b"event: error\ndata: upstream died\n\n"],
    "an error after the finish": [HALF, chunk("stop"), frame({"error": "Lost"})],
    "an error as the finish": [HALF, odd_chunk("error"), DONE],
    "no finish": [HALF, DONE],
    "a dropped connection": Answer([HALF], hangs_up=True),
    "a chunk that is not JSON": [HALF, b"data: {oops\n\n", chunk("stop")],
}


@pytest.mark.parametrize("broken", BROKEN.values(), ids=BROKEN)
def test_nothing_of_a_broken_stream_is_kept(broken):
    exchange = ask(broken, saying("Whole"))
    assert (exchange.reply.text, exchange.reply.calls) == ("Whole", [])
    assert list(map(type, exchange.progress)) == [TextDelta, AttemptFailed, TextDelta]


def test_a_finished_reply_stands_though_the_connection_then_drops_or_stays_open():
    for ending in (Answer(saying("Hi")[:-1], hangs_up=True), [*saying("Hi"), stall]):
        exchange = ask(ending)
        assert (exchange.reply.text, len(exchange.received)) == ("Hi", 1)


@pytest.mark.parametrize("status", [408, 429, 500, 502, 529])
def test_retries_are_bounded(status):
    exchange = ask(refusal(status, "Later."))
    assert len(exchange.received) == 4
    assert str(exchange.error) == f"openai:test failed after 4 attempts: HTTP {status}: Later."
    assert exchange.error.transient


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (refusal(400, "Unknown parameter"), "HTTP 400: Unknown parameter"),
        (refusal(401, "Bad key."), "Bad key. Check api_key"),
        (refusal(404), "Check the model's name and the base URL"),
        (refusal(429, "Pay up", code="insufficient_quota"), "Pay up"),
        (refusal(429, "Pay up", code="credit_balance_exhausted"), "Pay up"),
        (refusal(429, "Pay up", code="organization_usage_limit_exceeded"), "Pay up"),
        (refusal(500, headers={"x-should-retry": "false"}), "HTTP 500"),
        ([frame({"error": {"type": "invalid_request_error", "message": "Bad"}})], "Bad"),
        (Answer([b"<h1>Welcome</h1>"], 200, {"content-type": "text/html"}), "Check the base URL"),
        (Answer([], 307, {"location": "/elsewhere"}), "Check the base URL"),
    ],
)
def test_what_waiting_cannot_cure_is_not_retried(answer, words):
    exchange = ask(answer)
    assert (len(exchange.received), exchange.error.transient) == (1, False)
    assert words in str(exchange.error)


@pytest.mark.parametrize(
    "answer",
    [
        refusal(400, "Too many tokens", code="context_length_exceeded"),
        refusal(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        refusal(400, "the request exceeds the available context size"),
        refusal(413),
        [frame({"error": {"message": "This model's maximum context length is 4096 tokens"}})],
    ],
)
def test_a_history_that_is_too_long_asks_for_compaction(answer):
    exchange = ask(answer)
    assert (type(exchange.error), len(exchange.received)) == (ContextOverflow, 1)


@pytest.mark.parametrize(
    "headers",
    [
        {"retry-after": "90"},
        {"retry-after-ms": "90000", "retry-after": "1"},
        {"retry-after": "Wed, 21 Oct 2015 07:29:30 GMT", "date": "Wed, 21 Oct 2015 07:28:00 GMT"},
    ],
)
def test_a_retry_after_beyond_the_longest_wait_is_passed_on_and_not_cut_short(headers):
    exchange = ask(refusal(429, headers=headers))
    assert (len(exchange.received), exchange.error.retry_after) == (1, 90)


@pytest.mark.parametrize(("given", "wait"), [("0.05", 0.05), ("soon", 0), ("nan", 0), ("-3", 0)])
def test_retry_after_sets_the_wait_if_it_can_be_read(given, wait):
    exchange = ask(refusal(429, headers={"retry-after": given}), saying("Hi"))
    assert exchange.progress == [
        AttemptFailed("openai:test", "HTTP 429: No.", wait),
        TextDelta("Hi"),
    ]


def test_waits_double_with_jitter_up_to_the_longest():
    retries, busy = (
        Retries(attempts=9, first_wait=1, longest_wait=8),
        ModelError("", transient=True),
    )
    for attempt, longest in enumerate([1, 2, 4, 8, 8], start=1):
        waits = {retries.wait_after(attempt, busy) for _ in range(20)}
        assert len(waits) > 1
        assert all(longest / 2 <= wait <= longest for wait in waits)


def test_a_stalled_stream_times_out():
    exchange = ask([HALF, stall], idle_timeout=0.1, retries=Retries(attempts=1))
    assert "nothing came for 0.1 seconds" in str(exchange.error)
    assert exchange.error.transient


def test_a_slow_live_stream_outlasts_the_idle_timeout():
    words = [piece for _ in range(30) for piece in (chunk(content="."), lambda: asyncio.sleep(0.1))]
    exchange = ask([*words, chunk("stop")], idle_timeout=2.5)
    assert (exchange.reply.text, len(exchange.received)) == ("." * 30, 1)


def test_keep_alives_alone_do_not_hold_a_turn_for_ever():
    pings = [b": still here\n\n", lambda: asyncio.sleep(0.01)] * 10_000
    exchange = ask(pings, idle_timeout=0.3, retries=Retries(attempts=1))
    assert " came for " in str(exchange.error)


def test_a_server_that_is_down_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unheard.getsockname()[1]}"
        error = ask(base_url=f"http://{host}").error
    assert f"could not connect to {host}" in str(error)
    assert error.transient


@pytest.mark.parametrize("kind", [OpenAIModel, AnthropicModel])
def test_a_key_that_the_server_quotes_reaches_no_error_and_no_log(kind, caplog):
    caplog.set_level(logging.DEBUG)
    quoted = f"Bad {KEY} and gateway-secret"
    exchange = ask(
        [frame({"error": quoted})],
        refusal(401, quoted),
        kind=kind,
        headers={"X-Gateway": "Token gateway-secret"},
    )
    shown = [*traceback.format_exception(exchange.error), caplog.text, repr(exchange.progress)]
    shown += [
        repr(model := kind("test", base_url="http://model.invalid", api_key=KEY)),
        repr(model.endpoint),
    ]
    assert "Bad •••••• and ••••••" in str(exchange.error)
    assert KEY not in "".join(shown)
    assert "gateway-secret" not in "".join(shown)


def test_the_next_model_answers_once_the_first_has_used_up_its_retries():
    async def run():
        async with serving(refusal(503)) as server:
            models = resolve([server.model(), ScriptedModel(["Hi"], name="spare")])
            return await models.complete(HELLO, progress.append)

    progress = []
    assert finish(run()).model == "spare"
    assert list(map(type, progress)) == [AttemptFailed] * 4 + [TextDelta]


@pytest.mark.parametrize(
    ("first", "kind", "transient"),
    [
        (ModelError("A.", transient=True), ModelError, True),
        (ModelError("A."), ModelError, False),
        (ContextOverflow("A."), ContextOverflow, False),
    ],
)
def test_when_every_model_fails_the_error_says_whether_anything_would_help(first, kind, transient):
    models = resolve([ScriptedModel([first]), ScriptedModel([ModelError("B.")])])
    with pytest.raises(ModelError, match=r"A\. Then: B\.") as caught:
        finish(models.complete(HELLO, print))
    assert (caught.type, caught.value.transient) == (kind, transient)
