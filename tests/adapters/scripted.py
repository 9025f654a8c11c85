"""Models that make the given calls, one in each reply, and then repeat what they were told."""

import asyncio

from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from pydantic_ai import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from agentconsole.runtime.loops import in_thread


def finish(coroutine):
    """Run it in a thread, since a browser test may have left a loop running in this one."""
    return in_thread(lambda: asyncio.run(coroutine)).result(60)


class _LangChainModel(GenericFakeChatModel):
    calls: tuple

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        results = [each.text for each in messages if isinstance(each, ToolMessage)]
        calls = [{"name": n, "args": a, "id": "1"} for n, a in self.calls[len(results) :][:1]]
        self.messages = iter([AIMessage(" | ".join(results), tool_calls=calls)])
        return super()._generate(messages, *args, **options)


def langchain_model(*calls):
    return _LangChainModel(messages=iter([]), calls=calls)


def openai_model(*calls):
    """A call is a name and arguments, or an item of the Responses API."""

    def reply(request):
        results = [e for e in request.input if e.get("type", "").endswith(("_output", "_response"))]
        for call in calls[len(results) :]:
            is_pair = isinstance(call, tuple)
            return [function_call(*call, call_id=f"call_{len(results)}") if is_pair else call]
        return [assistant_message(" | ".join(str(each.get("output", each)) for each in results))]

    return ScriptedModel([ModelStep.respond(reply)] * 10)


def pydantic_model(*calls):
    def reply(messages, info):
        results = [message.parts[-1].content for message in messages[2::2]]
        for name, args in calls[len(results) :]:
            return ModelResponse([ToolCallPart(name, args)])
        return ModelResponse([TextPart(" | ".join(map(str, results)))])

    return FunctionModel(reply)


def steps(bot, request):
    """What the log says of the call that a request is about."""
    events = bot.client.events(request.session)
    (call,) = {
        e.data["call_id"]
        for e in events
        if e.data.get("interrupt_id") == request.id and "call_id" in e.data
    }
    about = (e.type for e in events if e.type.startswith("call.") and e.data["call_id"] == call)
    return [each.removeprefix("call.") for each in about]
