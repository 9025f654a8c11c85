"""Only requests to loopback are sent. For a real host, the request is built and looked at."""

import json
from dataclasses import replace

import pytest

from agentconsole.providers import OpenAIModel, Reply, call, resolve
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import ToolSpec
from tests.harness.vendor_types import check_request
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
)
from tests.providers.streams import chunk, message_item, response_stream, saying

WITH_TOOLS = replace(HELLO, tools=[ToolSpec("refund", "Pay back.", {"type": "object"})])
PLACEHOLDER = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def built(name="gpt-6.2-sol", request=WITH_TOOLS, **options):
    model = OpenAIModel(name, api_key=KEY, **options)
    body = json.loads(model.encode(request))
    api = "responses" if model.endpoint.url.path.endswith("/responses") else "chat"
    check_request(api, body)
    return api, body


@pytest.mark.parametrize(
    ("base_url", "api", "limit"),
    [
        (None, "responses", "max_output_tokens"),
        ("https://API.openai.com:443/v1/", "responses", "max_output_tokens"),
        ("https://eu.api.openai.com/v1", "responses", "max_output_tokens"),
        ("https://shop.openai.azure.com/openai/v1", "chat", "max_completion_tokens"),
        ("https://shop.services.ai.azure.com/openai/v1", "chat", "max_completion_tokens"),
        ("https://api.openai.com.model.invalid/v1", "chat", "max_tokens"),
        ("http://model.invalid/v1", "chat", "max_tokens"),
    ],
)
def test_the_host_decides_the_api_and_the_name_of_the_token_limit(base_url, api, limit):
    chosen, body = built(base_url=base_url, settings={"max_tokens": 50})
    assert chosen == api
    assert {key: body[key] for key in body if key.startswith("max_")} == {limit: 50}


def test_either_api_can_be_chosen_by_name_and_the_model_stays_the_same(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("AGENTCONSOLE_PRICES", '{"openai:x": {"input": 2, "output": 10}}')
    chat = resolve("openai-chat:x")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://model.invalid/v1?api-version=1")
    responses = resolve("openai-responses:x")
    assert chat.endpoint.url == "https://api.openai.com/v1/chat/completions"
    assert responses.endpoint.url == "http://model.invalid/v1/responses?api-version=1"
    assert {(each.name, each.price.input) for each in (chat, responses)} == {("openai:x", 2)}
    with pytest.raises(SetupError, match='"responses" or "chat", not \'respones\''):
        OpenAIModel("x", api="respones")


REFUND = {"type": "function", "function": {"name": "refund"}}
FLAT_REFUND = {"type": "function", "name": "refund"}
SHAPE = {"name": "answer", "schema": {"type": "object"}, "strict": True}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"max_completion_tokens": 50}, {"max_output_tokens": 50}),
        (
            {"reasoning_effort": "low", "reasoning": {"summary": "auto"}},
            {"reasoning": {"effort": "low", "summary": "auto"}},
        ),
        (
            {"verbosity": "low", "response_format": {"type": "json_schema", "json_schema": SHAPE}},
            {"text": {"verbosity": "low", "format": {"type": "json_schema", **SHAPE}}},
        ),
        ({"response_format": {"type": "text"}}, {"text": {"format": {"type": "text"}}}),
        ({"tool_choice": REFUND}, {"tool_choice": FLAT_REFUND}),
        (
            {
                "tool_choice": {
                    "type": "allowed_tools",
                    "allowed_tools": {"mode": "auto", "tools": [REFUND]},
                }
            },
            {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [FLAT_REFUND]}},
        ),
        ({"temperature": 0, "store": True}, {"temperature": 0, "store": True}),
        ({"stream_options": {"include_usage": True}, "store": None}, {}),
        ({"n": 1, "presence_penalty": 0.0, "stop": None, "logprobs": False}, {}),
    ],
)
def test_settings_written_for_chat_completions_are_translated(written, expected):
    assert built(settings=written) == ("responses", built()[1] | expected)


@pytest.mark.parametrize(
    "settings",
    [{"stop": "END"}, {"seed": 0}, {"frequency_penalty": 1}, {"max_completion_tokens": 5}],
)
def test_a_setting_that_responses_lacks_keeps_the_agent_on_chat_completions(settings):
    api, body = built(settings=settings)
    assert (api, body | settings) == ("chat", body)


def test_one_model_at_openais_host_uses_the_api_that_each_agents_settings_need():
    class AtHome(OpenAIModel):
        vendor = replace(OpenAIModel.vendor, default_url="http://127.0.0.1")

    async def run():
        async with serving(response_stream(message_item("1")), saying("2")) as server:
            model = server.model(AtHome)
            requests = [replace(HELLO, settings=each) for each in ({}, {"stop": "END"})]
            texts = [(await model.complete(each, print)).text for each in requests]
            return texts, [each.path for each in server.received]

    assert finish(run()) == (["1", "2"], ["/responses", "/chat/completions"])


def test_older_models_are_asked_only_for_what_they_have():
    assert built("gpt-4o-audio-preview")[0] == built("gpt-5-search-api")[0] == "chat"
    assert "include" not in built("gpt-4o")[1]


def test_a_model_that_needs_responses_for_its_tools_says_how_to_get_there():
    needs = refusal(400, "Function tools are not supported here. Please use /v1/responses instead.")
    error = ask(needs, request=replace(WITH_TOOLS, settings={"seed": 1})).error
    assert 'remove the setting seed, and write "openai-responses:test"' in str(error)


def test_a_gateway_that_wants_the_other_name_of_the_limit_gets_it_from_then_on():
    wants_new = refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    detail = b'{"detail": [{"loc": ["body", "max_completion_tokens"], "msg": "Extra inputs"}]}'

    async def run():
        answers = [wants_new, saying("1"), saying("2"), Answer([detail], 422), saying("3")]
        async with serving(*answers) as server:
            model = server.model(settings={"max_tokens": 50})
            texts = [(await model.complete(HELLO, print)).text for _ in range(3)]
            return texts, ["max_tokens" in each.body for each in server.received]

    assert finish(run()) == (["1", "2", "3"], [True, False, False, False, True])


def test_a_deployment_that_does_not_reason_is_asked_again_without_include():
    cannot = refusal(400, "Encrypted content is not supported with this model.")
    exchange = ask_responses(cannot, response_stream(message_item("Hi")))
    assert exchange.reply.text == "Hi"
    assert ["include" in each.body for each in exchange.received] == [True, False]


def test_gemini_gets_a_placeholder_signature_on_another_models_calls_alone():
    signed = {"google": {"thought_signature": "sig"}}
    function = {"name": "refund", "arguments": "{}"}
    calls = [
        {"index": 0, "function": function, "extra_content": signed},
        {"index": 1, "function": function},
    ]
    request = continued(WITH_TOOLS, Reply(calls=[call("refund")], model="anthropic:test"))
    own = ask([chunk("stop", tool_calls=calls)], name="gemini-3-pro").reply

    messages = ask(saying("Ok"), request=continued(request, own), name="gemini-3-pro").body[
        "messages"
    ]
    signatures = [
        call.get("extra_content") for each in messages for call in each.get("tool_calls", ())
    ]
    assert signatures == [PLACEHOLDER, signed, None]

    unsigned = refusal(400, "Function call is missing a thought_signature in functionCall parts.")
    first, second = ask(unsigned, saying("Ok"), request=request, name="alias").received
    assert "extra_content" not in first.body["messages"][2]["tool_calls"][0]
    assert second.body["messages"][2]["tool_calls"][0]["extra_content"] == PLACEHOLDER
