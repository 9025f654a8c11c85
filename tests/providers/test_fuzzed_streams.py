import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentconsole.providers import ModelError, UserMessage
from agentconsole.providers.anthropic.assembly import BlockAssembler
from agentconsole.providers.openai.chat.assembly import ChunkAssembler
from agentconsole.providers.openai.responses.assembly import ResponseAssembler
from tests.harness.histories import assert_valid_for_both_providers
from tests.providers import streams
from tests.providers.model_server import HELLO, ask, ask_claude, ask_responses, continued
from tests.providers.streams import (
    chunk,
    odd_chunk,
)

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

texts = st.text('ab {}"\\\n\r\x00\u2028é😀', max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
calls = st.lists(
    st.tuples(
        st.sampled_from(["refund", "find"]),
        st.dictionaries(texts, texts | st.dictionaries(texts, st.integers()), max_size=2).map(
            lambda arguments: json.dumps(arguments, ensure_ascii=False)
        ),
    ),
    max_size=3,
    unique=True,
)


def cut(whole, random):
    places = sorted(random.randint(0, len(whole)) for _ in range(random.randint(0, 8)))
    return [whole[start:end] for start, end in zip([0, *places], [*places, None], strict=True)]


def openai_stream(text, calls, random):
    index = random.choice([lambda n: n, lambda n: 0, lambda n: None])
    call_id = random.choice([lambda n: f"id{n}", lambda n: "same", lambda n: "", lambda n: None])
    repeats_name, repeats_id = random.random() < 0.5, random.random() < 0.5
    stream = [chunk(content=piece) for piece in cut(text, random)]
    for n, (name, arguments) in enumerate(calls):
        for position, piece in enumerate(cut(arguments, random)):
            function = {"name": name if repeats_name or not position else None, "arguments": piece}
            given_id = call_id(n) if repeats_id or not position else None
            stream.append(
                odd_chunk(tool_calls=[{"index": index(n), "id": given_id, "function": function}])
            )
    return [*stream, chunk(random.choice(["stop", "tool_calls"]))]


def responses_stream(text, calls, random):
    items = [
        streams.call_item(name, *cut(arguments, random), id=f"fc_{n}")
        for n, (name, arguments) in enumerate(calls)
    ]
    return streams.response_stream(streams.message_item(*cut(text, random)), *items)


def anthropic_stream(text, calls, random):
    blocks = [streams.call_block(name, *cut(arguments, random)) for name, arguments in calls]
    return streams.claude_stream(streams.text_block(*cut(text, random)), *blocks)


@settings(seeded, max_examples=150)
@given(
    st.sampled_from(
        [(ask, openai_stream), (ask_responses, responses_stream), (ask_claude, anthropic_stream)]
    ),
    texts,
    calls,
    st.randoms(use_true_random=True),
)
def test_any_reply_survives_any_dialect_and_any_split_of_its_bytes(provider, text, calls, random):
    ask_model, write = provider
    sent = b"".join(write(text, calls, random))
    sent = sent.replace(b"\n", random.choice([b"\n", b"\r", b"\r\n"]))
    reply = ask_model(cut(sent, random)).reply
    assert (reply.text, [(call.name, call.arguments) for call in reply.calls]) == (text, calls)


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def sound_streams():
    call = {"index": 0, "id": "a", "function": {"name": "refund", "arguments": "{}"}}
    details = [{"type": "reasoning.text", "text": "a"}, {"type": "reasoning.text", "text": "b"}]
    delta = {"content": "a", "reasoning": "b", "reasoning_details": details, "tool_calls": [call]}
    usage = {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 3}}
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}], "usage": usage}]
    events = streams.claude_events(
        streams.thinking_block("a", signature="s"),
        streams.text_block("b"),
        streams.call_block("refund", "{}"),
        usage={"input_tokens": 9},
    )
    outputs = streams.reasoning_item("a"), streams.message_item("b"), streams.call_item("f", "{}")
    return [
        (ResponseAssembler("openai:test", lambda _: None), streams.response_events(*outputs)),
        (ChunkAssembler("openai:test", (), lambda _: None), chunks),
        (BlockAssembler("anthropic:test", lambda _: None), events),
    ]


@settings(seeded, max_examples=400)
@given(st.lists(values, min_size=1, max_size=3), st.randoms(use_true_random=True))
def test_a_damaged_stream_is_a_model_error_or_a_reply_that_can_be_sent_back(damage, random):
    for assembler, events in sound_streams():
        for value in damage:
            holder, key = random.choice([each for event in events for each in places_in(event)])
            holder[key] = json.loads(json.dumps(value))
        with contextlib.suppress(ModelError):
            for event in events:
                assembler.feed(event)
            assert_valid_for_both_providers(
                continued(HELLO, assembler.reply(), UserMessage("And?"))
            )
