from decimal import Decimal

import pytest

from agentconsole import tool
from agentconsole.providers import ModelError, Reply, ScriptedModel, ToolCall, call
from tests.providers.model_server import HELLO, continued, finish


@tool
def refund(amount: Decimal) -> None: ...


def complete(model, request=HELLO, on_progress=lambda _: None):
    return finish(model.complete(request, on_progress))


def test_the_conversation_and_not_the_model_keeps_the_place_in_the_script():
    model = ScriptedModel([["One moment.", call(refund, amount=Decimal("5.10"))], "Done."])
    first = complete(model)
    assert (first.text, first.calls) == ("One moment.", [ToolCall("refund", '{"amount":"5.10"}')])
    assert complete(model, continued(HELLO, first)).text == "Done."
    assert complete(model) == first
    assert [len(request.messages) for request in model.requests] == [1, 3, 1]


def test_a_function_can_answer_and_its_text_streams_by_the_word():
    async def echo(request):
        return f"You said:  {request.messages[-1].text}"

    progress = []
    reply = complete(ScriptedModel(echo), on_progress=progress.append)
    assert [delta.text for delta in progress] == ["You ", "said:  ", "Hello"]
    assert (reply.model, reply.usage.output_tokens) == ("scripted", 5)


@pytest.mark.parametrize(
    ("script", "words"),
    [(["Only one"], "asked for reply 2"), (["", ModelError("Down")], "Down"), (["", 5], "not 5")],
)
def test_a_script_can_fail_and_says_when_it_is_at_fault(script, words):
    with pytest.raises(ModelError, match=words):
        complete(ScriptedModel(script), continued(HELLO, Reply("Only one")))
