"""The rules by which OpenAI and Anthropic refuse a request, applied to what we really send."""

import json
import re

from agentconsole.providers import AnthropicModel, OpenAIModel
from tests.harness.vendor_types import check_request

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
THINKING = ("thinking", "redacted_thinking")

# Only their encoders are used, and the address is never contacted.
OPENAI = OpenAIModel("test", base_url="http://model.invalid/v1")
RESPONSES = OpenAIModel("test", base_url="http://model.invalid/v1", api="responses")
ANTHROPIC = AnthropicModel("test", base_url="http://model.invalid")


def assert_valid_for_both_providers(request):
    assert_valid_for_openai(strictly_parsed(OPENAI.encode(request)))
    assert_valid_for_responses(strictly_parsed(RESPONSES.encode(request)))
    assert_valid_for_anthropic(strictly_parsed(ANTHROPIC.encode(request)))


def strictly_parsed(body):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    parsed = json.loads(body.decode(), parse_constant=refuse)
    json.dumps(parsed, ensure_ascii=False).encode()  # raises on a lone surrogate
    return parsed


def assert_valid_for_openai(body):
    check_request("chat", body)
    assert body["messages"], "no messages"
    assert body.get("tools") != [], "an empty list of tools"
    assert "tools" in body or "tool_choice" not in body, "tool_choice without tools"
    assert_names([tool["function"]["name"] for tool in body.get("tools", [])])
    unanswered, seen = [], set()
    for position, message in enumerate(body["messages"]):
        if message["role"] == "tool":
            assert unanswered, f"message {position} is a result that no call asked for"
            assert message["tool_call_id"] == unanswered.pop(0), f"result {position} is misplaced"
            assert isinstance(message["content"], str)
            continue
        assert not unanswered, f"the calls {unanswered} have no result before message {position}"
        assert message["role"] != "system" or position == 0
        assert message["content"] is not None or message.get("tool_calls")
        assert message.get("tool_calls") != []
        for call in message.get("tool_calls", []):
            assert 0 < len(call["id"]) <= 40
            assert call["id"] not in seen, f"the call id {call['id']} is used twice"
            assert NAME.fullmatch(call["function"]["name"])
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            seen.add(call["id"])
            unanswered.append(call["id"])
    assert not unanswered, f"the calls {unanswered} have no result"


def assert_valid_for_responses(body):
    check_request("responses", body)
    items = body["input"]
    assert items, "no input"
    assert "tools" in body or "tool_choice" not in body, "tool_choice without tools"
    assert_names([tool["name"] for tool in body.get("tools", [])])
    unanswered, seen = [], set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        match item.get("type"):
            case "function_call":
                assert item["call_id"] not in seen, f"the call id {item['call_id']} is used twice"
                assert NAME.fullmatch(item["name"])
                assert isinstance(json.loads(item["arguments"]), dict)
                seen.add(item["call_id"])
                unanswered.append(item["call_id"])
            case "function_call_output":
                assert unanswered[:1] == [item["call_id"]], "a result is misplaced"
                del unanswered[0]
            case "reasoning":
                assert item.get("encrypted_content") or item.get("content"), "empty reasoning"
                assert following.get("type") in ("reasoning", "message", "function_call")
            case None:
                assert not unanswered, f"the calls {unanswered} have no result before a message"
    assert not unanswered, f"the calls {unanswered} have no result"


def assert_valid_for_anthropic(body):
    check_request("anthropic", body)
    messages, tools = body["messages"], body.get("tools", [])
    roles = [message["role"] for message in messages]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], f"roles are {roles}"
    assert body["max_tokens"] > body.get("thinking", {}).get("budget_tokens", 0)
    assert tools or "tool_choice" not in body, "tool_choice without tools"
    assert_names([tool["name"] for tool in tools])
    assert all(tool["input_schema"]["type"] == "object" for tool in tools)

    unanswered, seen = [], set()
    for position, message in enumerate(messages):
        content = message["content"]
        assert content, f"message {position} is empty"
        assert content[-1]["type"] not in THINKING, f"message {position} ends in thinking"
        results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        assert results == unanswered, f"message {position} answers {results}, not {unanswered}"
        assert all(block["type"] == "tool_result" for block in content[: len(results)])
        unanswered = [block["id"] for block in content if block["type"] == "tool_use"]
        assert len(seen | set(unanswered)) == len(seen) + len(unanswered), "a call id is repeated"
        seen.update(unanswered)
    assert tools or not seen, "calls in the history, but no tools"

    blocks = [*body.get("system", []), *(block for each in messages for block in each["content"])]
    assert sum("cache_control" in each for each in [*tools, *blocks]) <= 4
    for block in blocks:
        assert_valid_block(block)


def assert_valid_block(block):
    match block["type"]:
        case "text":
            assert block["text"].strip(), "an empty text block"
        case "tool_use":
            assert re.fullmatch(r"[A-Za-z0-9_-]+", block["id"])
            assert NAME.fullmatch(block["name"])
            assert isinstance(block["input"], dict)
        case "tool_result":
            assert block["content"].strip(), "an empty result"
        case "image":
            assert re.fullmatch("image/(png|jpeg|gif|webp)", block["source"]["media_type"])
        case "thinking":
            assert block.keys() == {"type", "thinking", "signature"}
            assert block["signature"]
        case other:
            assert other == "redacted_thinking"


def assert_names(names):
    assert all(map(NAME.fullmatch, names))
    assert len(set(names)) == len(names), "two tools share a name"
