import json
from dataclasses import replace
from decimal import Decimal

import pytest

from agentconsole import File
from agentconsole.providers import (
    AnthropicModel,
    AssistantMessage,
    ModelRequest,
    OpenAIModel,
    ToolCall,
    ToolResult,
    UserMessage,
    resolve,
)
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import ToolSpec
from tests.harness.histories import ANTHROPIC, OPENAI, RESPONSES, assert_valid_for_both_providers
from tests.harness.vendor_types import check_request
from tests.providers.model_server import HELLO, KEY, ask
from tests.providers.streams import (
    saying,
)

WITH_TOOLS = replace(HELLO, tools=[ToolSpec("refund", "Pay back.", {"type": "object"})])
HI = UserMessage("Hi")


def bodies(request):
    chat, responses, anthropic = (
        json.loads(m.encode(request)) for m in (OPENAI, RESPONSES, ANTHROPIC)
    )
    check_request("chat", chat)
    check_request("anthropic", anthropic)
    assert responses.get("tool_choice") == chat.get("tool_choice")
    assert responses.get("tools", []) == [
        {"type": "function", **tool["function"], "strict": False} for tool in chat.get("tools", [])
    ]
    return chat, anthropic


def called(name="refund", arguments="{}", call_id="c1", result="Done"):
    said = AssistantMessage("", [ToolCall(name, arguments, call_id)])
    return [HI, said, ToolResult(call_id, name, result)]


AWKWARD = {
    "nothing": [],
    "blank messages": [UserMessage(" "), AssistantMessage("\n"), UserMessage("")],
    "a person spoke first and last": [AssistantMessage("Hello"), HI, HI, AssistantMessage("Bye")],
    "NUL and lone surrogates": [UserMessage("\x00\ud800"), *called(arguments='{"a":"\\udc00"}')],
    "arguments that are cut off": called(arguments='{"amount": 5'),
    "arguments that are no object": called(arguments="[1]"),
    "arguments with NaN": called(arguments='{"amount": NaN}'),
    "an invented name": called(name="functions.refund now"),
    "a long id": called(call_id="1.2/" * 20),
    "an empty result": called(result=""),
}


@pytest.mark.parametrize("messages", AWKWARD.values(), ids=AWKWARD)
def test_an_awkward_history_is_valid_for_both_providers(messages):
    assert_valid_for_both_providers(ModelRequest("", messages))


@pytest.mark.parametrize("messages", [called()[:2], called()[::2], called() * 2])
def test_the_rules_catch_a_missing_result_a_stray_one_and_a_repeated_id(messages):
    with pytest.raises(AssertionError):
        assert_valid_for_both_providers(ModelRequest("", messages))


def test_the_last_step_shows_the_tools_but_allows_none():
    openai, anthropic = bodies(replace(WITH_TOOLS, allows_calls=False))
    assert (openai["tool_choice"], anthropic["tool_choice"]) == ("none", {"type": "none"})
    assert len(openai["tools"]) == len(anthropic["tools"]) == 1


def test_a_schema_is_offered_without_what_the_vendors_refuse_at_its_top():
    either = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    openai, anthropic = bodies(replace(HELLO, tools=[ToolSpec("find", "", either)]))
    offered = openai["tools"][0]["function"]["parameters"]
    assert offered == anthropic["tools"][0]["input_schema"] == {"type": "object", "properties": {}}


TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


@pytest.mark.parametrize(
    ("given", "added"),
    [
        ({"prefixItems": [TEXT, NUMBER]}, {"items": {"anyOf": [TEXT, NUMBER]}}),
        ({"prefixItems": [NUMBER, NUMBER]}, {"items": NUMBER}),
        ({"items": [TEXT]}, {"prefixItems": [TEXT], "items": TEXT}),
        ({"prefixItems": [TEXT], "items": NUMBER}, {}),
        ({"type": ["array", "null"], "default": {"type": "array"}}, {"items": {}}),
    ],
)
def test_every_array_in_a_schema_is_offered_with_items(given, added):
    def holding(array):
        inner = {"anyOf": [{"type": "array", "items": array}, {"additionalProperties": array}]}
        return {"type": "object", "properties": {"items": array}, "$defs": {"default": inner}}

    tool = ToolSpec("find", "", holding({"type": "array", **given}))
    before = json.dumps(tool.schema)
    openai, anthropic = bodies(replace(HELLO, tools=[tool]))
    offered = openai["tools"][0]["function"]["parameters"]
    assert offered == holding({"type": "array", **given, **added})
    assert offered == anthropic["tools"][0]["input_schema"]
    assert json.dumps(tool.schema) == before


def test_images_go_by_their_real_type_and_others_are_only_named():
    images = [File("photo.png", b"\xff\xd8\xff!"), File("logo.svg", b"<svg/>")]
    openai, anthropic = bodies(ModelRequest("", [UserMessage("See", images)]))
    text, image = openai["messages"][0]["content"]
    assert image["image_url"]["url"] == "data:image/jpeg;base64,/9j/IQ=="
    assert "logo.svg is left out" in text["text"]
    source = anthropic["messages"][0]["content"][0]["source"]
    assert source == {"type": "base64", "media_type": "image/jpeg", "data": "/9j/IQ=="}


def test_one_set_of_settings_serves_both_vendors():
    settings = {
        "max_tokens": 50,
        "stop": "END",
        "stream": False,
        "openai": {"seed": 1, "stream_options": None, "parallel_tool_calls": False},
        "anthropic": {"thinking": {"type": "adaptive"}},
    }
    openai, anthropic = bodies(replace(HELLO, settings=settings))
    assert openai.keys() == {"model", "messages", "stream", "max_tokens", "stop", "seed"}
    assert (anthropic["max_tokens"], anthropic["stop_sequences"]) == (50, ["END"])
    assert ("seed" in anthropic, "thinking" in anthropic) == (False, True)
    assert openai["stream"] is anthropic["stream"] is True


def test_the_agents_settings_beat_the_models_and_openai_gets_its_newer_name():
    model = OpenAIModel("gpt-6.2-sol", api_key=KEY, settings={"max_tokens": 1, "seed": 2})
    body = json.loads(model.encode(replace(HELLO, settings={"max_tokens": 50})))
    assert (body["max_completion_tokens"], body["seed"], "max_tokens" in body) == (50, 2, False)


def test_a_name_takes_its_address_key_and_price_from_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://model.invalid/v1/?api-version=1")
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
    monkeypatch.setenv("AGENTCONSOLE_PRICES", '{"openai:llama3:8b": {"input": 0.1, "output": 1}}')
    model = resolve("openai:llama3:8b")
    assert model is resolve("openai:llama3:8b")
    assert (model.model, model.price.input) == ("llama3:8b", Decimal("0.1"))
    assert model.endpoint.url == "http://model.invalid/v1/chat/completions?api-version=1"
    assert model.endpoint.headers == {"Authorization": f"Bearer {KEY}"}


def test_the_environments_key_is_not_sent_to_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert "authorization" not in ask(saying("Hi"), api_key=None).received[0].headers


@pytest.mark.parametrize(
    ("model", "environment", "words"),
    [
        ("openai:gpt-6.2-sol", {}, "OPENAI_API_KEY is not set"),
        (AnthropicModel("claude"), {}, "ANTHROPIC_API_KEY is not set"),
        ("gpt-6.2-sol", {}, 'Write "openai:NAME"'),
        ("openai:", {}, "Name the model"),
        ([], {}, "No model is set"),
        (object(), {}, "is not a model"),
        ("openai:x", {"OPENAI_API_KEY": f"“{KEY}”"}, "OPENAI_API_KEY holds a character"),
        ("openai:x", {"OPENAI_BASE_URL": "localhost:8080"}, "starts with http://"),
        ("openai:x", {"OPENAI_BASE_URL": f"http://me:{KEY}@model.invalid"}, "holds a password"),
        ("openai:x", {"AGENTCONSOLE_PRICES": '{"x": {"input": 1}}'}, "x: output: Field required"),
    ],
)
def test_a_wrong_setup_says_how_to_fix_it(model, environment, words, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=words) as caught:
        resolve(model)
    assert KEY not in str(caught.value)
