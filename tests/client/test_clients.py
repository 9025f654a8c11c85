import asyncio
import subprocess
import sys

import pytest

from agentconsole.client import ApiError, AsyncClient, Call, Client
from agentconsole.sdk.errors import SetupError
from tests.harness.stack import ROOT


def test_the_client_needs_neither_django_nor_an_extra():
    barred = ["django", "langchain", "langchain_core", "langgraph", "agents", "pydantic_ai", "mcp"]
    code = f"""if True:
        import sys
        sys.modules.update(dict.fromkeys({barred}))
        import agentconsole.client
        agentconsole.client.Client("http://127.0.0.1:1", "token").guard("a")(lambda: None)
    """

    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_the_example_follows_a_session_through_its_request(bot, meanwhile, example):
    ask_support = example("integrations", "def ask_support")["ask_support"]

    answer = meanwhile(ask_support, "I want a refund")
    (request,) = bot.waiting()
    sam = Client(bot.stack.url, bot.stack.token("sam"))
    assert sam.assign(request.id, "sam").assignee == "sam"
    sam.decide(request.id, "approve")

    assert answer.result(60) == "Your refund is on its way."


def test_the_async_client_has_the_same_methods(bot, meanwhile):
    async def talk():
        async with AsyncClient(f"{bot.stack.url}/api/v1/", f" {bot.token}\n") as console:
            session = await console.start_session("support", "Hi")
            await console.settled(session.id)
            copy = await console.fork(session.id)
            await console.settled(copy.id)
            await console.send(copy.id, "I want a refund")
            assert (await console.settled(copy.id)).status == "waiting"
            await console.cancel(copy.id)
            await console.settled(copy.id)
            return await console.events(copy.id)

    endings = [
        e.data["reason"]
        for e in meanwhile(asyncio.run, talk()).result(60)
        if e.type == "turn.finished"
    ]
    assert endings == ["completed", "cancelled"]


def test_events_are_read_past_their_first_page(bot):
    messages = [{"role": "user", "content": f"Message {n}"} for n in range(150)]
    call = Call(agent="a", conversation="c", key="k", tool="t", args={}, messages=messages)

    events = bot.client.events(bot.client.propose(call).session)

    assert [event.seq for event in events] == list(range(1, 154))


def test_a_refusal_is_not_retried_and_says_why(bot, bad_line):
    with pytest.raises(ApiError, match=r"422.*no agent named") as refusal:
        bot.client.start_session("nobody", "Hi")
    assert refusal.value.is_about("agent")

    bad_line.faults["sessions"] = [404, 404]
    with pytest.raises(ApiError, match="did not answer as a console does"):
        Client(bad_line.url, bot.token).start_session("support", "Hi")
    assert bad_line.faults["sessions"] == [404]


def test_a_missing_setting_is_named():
    with pytest.raises(SetupError, match="AGENTCONSOLE_TOKEN"):
        Client("https://console.example")
    with pytest.raises(SetupError, match="must begin with https"):
        Client("console.example", "token")
