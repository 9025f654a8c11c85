import contextlib
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agentconsole.providers import AnthropicModel, ModelError, OpenAIModel, UserMessage
from agentconsole.providers.anthropic.assembly import BlockAssembler
from agentconsole.providers.openai.assembly import ChunkAssembler
from tests.harness.histories import assert_valid_for_both_providers
from tests.providers import model_server
from tests.providers.model_server import HELLO, ask, chunk, continued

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
                chunk(tool_calls=[{"index": index(n), "id": given_id, "function": function}])
            )
    return [*stream, chunk(random.choice(["stop", "tool_calls"]))]


def anthropic_stream(text, calls, random):
    blocks = [model_server.call_block(name, *cut(arguments, random)) for name, arguments in calls]
    return model_server.claude_stream(model_server.text_block(*cut(text, random)), *blocks)


@settings(seeded, max_examples=150)
@given(
    st.sampled_from([(OpenAIModel, openai_stream), (AnthropicModel, anthropic_stream)]),
    texts,
    calls,
    st.randoms(use_true_random=True),
)
def test_any_reply_survives_any_dialect_and_any_split_of_its_bytes(provider, text, calls, random):
    kind, write = provider
    sent = b"".join(write(text, calls, random))
    sent = sent.replace(b"\n", random.choice([b"\n", b"\r", b"\r\n"]))
    reply = ask(cut(sent, random), kind=kind).reply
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
    events = model_server.claude_events(
        model_server.thinking_block("a", signature="s"),
        model_server.text_block("b"),
        model_server.call_block("refund", "{}"),
        usage={"input_tokens": 9},
    )
    return [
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
