"""The checks against the vendors' types can fail, however deep the fault lies."""

import json

import pytest
from pydantic import ValidationError

from agentconsole import File
from agentconsole.providers import ModelRequest, UserMessage
from tests.harness.histories import ANTHROPIC, OPENAI, RESPONSES
from tests.harness.vendor_types import check_event, check_request
from tests.providers import streams

REQUEST = ModelRequest("", [UserMessage("See", [File("a.png", b"\x89PNG")])])


@pytest.mark.parametrize(
    ("api", "model", "right", "wrong"),
    [
        ("chat", OPENAI, '"url"', '"uri"'),
        ("chat", OPENAI, '"stream":true', '"stream":true,"max_output_tokens":50'),
        ("responses", RESPONSES, '"input_text"', '"text"'),
        ("responses", RESPONSES, '"detail"', '"size":1,"detail"'),
        ("anthropic", ANTHROPIC, '"image/png"', '"image/bmp"'),
        ("anthropic", ANTHROPIC, '"data"', '"size":1,"data"'),
    ],
)
def test_a_wrong_or_unknown_field_in_a_request_is_caught(api, model, right, wrong):
    body = model.encode(REQUEST).decode()
    check_request(api, json.loads(body))
    with pytest.raises(ValidationError):
        check_request(api, json.loads(body.replace(right, wrong)))


@pytest.mark.parametrize(
    ("api", "event"),
    [
        ("chat", streams.chunk_event(contents="Hi")),
        ("responses", streams.response_events(status="done")[-1]),
        ("anthropic", streams.claude_events(stop="stop")[-2]),
    ],
)
def test_an_event_that_no_vendor_sends_is_caught(api, event):
    with pytest.raises(ValidationError):
        check_event(api, event)
