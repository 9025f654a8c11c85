import base64
import json

import pytest

from agentconsole import File
from agentconsole.providers import AnthropicModel, ModelRequest, UserMessage, resolve
from tests.providers.model_server import KEY, ask, continued, finish, refusal, serving
from tests.providers.streams import (
    claude_stream,
    message_item,
    response_stream,
    saying,
    text_block,
)

HUGE, SMALL, LATER = (
    File(f"{name}.png", b"\x89PNG" + name.encode()) for name in ("huge", "small", "later")
)
TOO_WIDE = refusal(400, "At least one of the image dimensions exceed max allowed size: 8000 pixels")
OK = saying("Ok")
APIS = {
    "chat": ({}, OK),
    "responses": ({"api": "responses"}, response_stream(message_item("Ok"))),
    "anthropic": ({"kind": AnthropicModel}, claude_stream(text_block("Ok"))),
}


def showing(*images):
    return ModelRequest("", [UserMessage("See", images)])


def shown(received):
    """The images in each request."""
    bodies = [json.dumps(each.body) for each in received]
    images = {each: base64.b64encode(each.content).decode() for each in (HUGE, SMALL, LATER)}
    return [[each for each, data in images.items() if data in body] for body in bodies]


@pytest.mark.parametrize(("options", "ok"), APIS.values(), ids=APIS)
def test_a_refused_image_is_only_named_from_then_on_and_the_others_are_still_shown(options, ok):
    request = showing(SMALL, HUGE)
    first = ask(TOO_WIDE, TOO_WIDE, ok, request=request, **options)
    assert shown(first.received) == [[HUGE, SMALL], [HUGE], [SMALL]]
    assert "without huge.png" in first.progress[1].error

    request = continued(request, first.reply, UserMessage("And this", [LATER]))
    later = ask(ok, request=request, **options)
    assert shown(later.received) == [[SMALL, LATER]]
    assert "huge.png is left out" in str(later.body)
    assert shown(ask(ok, request=request, name="other", **options).received) == [
        [HUGE, SMALL, LATER]
    ]


@pytest.mark.parametrize(
    "refused",
    [
        refusal(400, "Invalid content type. image_url is only supported by certain models."),
        refusal(400, "Param Incorrect"),
        refusal(422, "content: Input should be a valid string"),
        refusal(404, "No endpoints found that support image input"),
        refusal(500, "image input is not supported - hint: you may need to provide the mmproj"),
        refusal(500, "this model is missing data required for image input"),
    ],
)
def test_a_text_only_model_goes_on_however_it_words_its_refusal(refused):
    exchange = ask(refused, OK, request=showing(SMALL))
    assert (exchange.reply.text, shown(exchange.received)) == ("Ok", [[SMALL], []])


def test_an_image_that_was_accepted_before_is_given_up_last():
    request = showing(SMALL)
    request = continued(request, ask(OK, request=request).reply, UserMessage("More", [HUGE]))
    exchange = ask(TOO_WIDE, TOO_WIDE, OK, request=request)
    assert shown(exchange.received) == [[HUGE, SMALL], [SMALL], []]


def test_an_outage_or_a_wrong_key_costs_no_image():
    assert shown(ask(refusal(503), OK, request=showing(SMALL)).received) == [[SMALL], [SMALL]]
    assert shown(ask(refusal(401), request=showing(SMALL)).received) == [[SMALL]]


def test_a_fault_elsewhere_in_the_request_still_fails_with_the_servers_words():
    exchange = ask(refusal(400, f"Unknown parameter for {KEY}"), request=showing(SMALL, HUGE))
    assert (len(exchange.received), exchange.error.transient) == (2, False)
    assert "Unknown parameter" in str(exchange.error)
    assert KEY not in repr([exchange.error, exchange.progress])


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([TOO_WIDE, OK], [("first", [HUGE]), ("second", [HUGE])]),
        (
            [TOO_WIDE, TOO_WIDE, TOO_WIDE, OK],
            [("first", [HUGE]), ("second", [HUGE]), ("first", [HUGE]), ("first", [])],
        ),
    ],
)
def test_an_image_is_given_up_only_if_no_model_in_the_list_takes_it(answers, expected):
    async def run():
        async with serving(*answers) as server:
            models = resolve([server.model(name="first"), server.model(name="second")])
            assert (await models.complete(showing(HUGE), print)).text == "Ok"
            return server.received

    received = finish(run())
    names = [each.body["model"] for each in received]
    assert list(zip(names, shown(received), strict=True)) == expected
