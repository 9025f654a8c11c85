"""A model's server on loopback that answers with whatever bytes a test gives it."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from agentconsole.providers import (
    AnthropicModel,
    AssistantMessage,
    ModelError,
    ModelRequest,
    OpenAIModel,
    Retries,
    ToolCall,
    ToolResult,
    UserMessage,
)
from agentconsole.runtime.jsontext import dumps
from agentconsole.runtime.loops import in_thread
from tests.harness.vendor_types import check_request

KEY = "sk-test-0123456789abcdef"
HELLO = ModelRequest("Be brief.", [UserMessage("Hello")])
APIS = {"/chat/completions": "chat", "/responses": "responses", "/v1/messages": "anthropic"}


@dataclass
class Answer:
    """A piece is bytes to send, or an async function to wait for."""

    pieces: list
    status: int = 200
    headers: dict = field(default_factory=dict)
    hangs_up: bool = False


@dataclass
class Received:
    path: str
    headers: dict
    body: dict


class ModelServer:
    """Gives its answers in order, and then the last one again."""

    def __init__(self, answers):
        self.answers = [each if isinstance(each, Answer) else Answer(each) for each in answers]
        self.received = []
        self.connections = []
        self.url = ""

    def model(self, kind=OpenAIModel, name="test", **options):
        defaults = {"base_url": self.url, "api_key": KEY, "retries": Retries(first_wait=0)}
        return kind(name, **(defaults | options))

    async def serve(self, reader, writer):
        self.connections.append((asyncio.current_task(), reader))
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while await self._answer_one(reader, writer):
                pass
        writer.close()

    async def _answer_one(self, reader, writer):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, value in (each.split(": ", 1) for each in lines)}
        body = json.loads(await reader.readexactly(int(headers["content-length"])))
        answer = self.answers[min(len(self.received), len(self.answers) - 1)]
        self.received.append(Received(first.split()[1], headers, body))

        sent = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        head = "".join(f"{name}: {value}\r\n" for name, value in (sent | answer.headers).items())
        writer.write(f"HTTP/1.1 {answer.status} -\r\n{head}\r\n".encode())
        for piece in answer.pieces:
            if callable(piece):
                await piece()
            elif piece:  # the client reads each HTTP chunk by itself
                writer.write(b"%x\r\n%b\r\n" % (len(piece), piece))
                await writer.drain()
        if not answer.hangs_up:
            writer.write(b"0\r\n\r\n")
        return not answer.hangs_up


@asynccontextmanager
async def serving(*answers):
    """On leaving, every request that came is checked against its vendor's own types."""
    server = ModelServer(answers)
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, backlog=512)
    server.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    try:
        yield server
    finally:
        listener.close()
        for task, _ in server.connections:
            task.cancel()
    for request in server.received:
        check_request(APIS[request.path], request.body)


@dataclass
class Exchange:
    received: list
    progress: list
    reply: object = None
    error: ModelError | None = None

    @property
    def body(self):
        return self.received[-1].body


def finish(coroutine):
    """In a thread, since browser tests leave a loop running on this one."""
    return in_thread(lambda: asyncio.run(coroutine)).result()


def ask(*answers, request=HELLO, kind=OpenAIModel, **options):
    async def run():
        async with serving(*answers) as server:
            exchange = Exchange(server.received, [])
            try:
                model = server.model(kind, **options)
                exchange.reply = await model.complete(request, exchange.progress.append)
            except ModelError as error:
                exchange.error = error
            return exchange

    return finish(run())


def ask_responses(*answers, **options):
    return ask(*answers, api="responses", **options)


def ask_claude(*answers, **options):
    return ask(*answers, kind=AnthropicModel, **options)


async def stall():
    await asyncio.Event().wait()


def refusal(status, message="No.", headers=None, **error):
    body = json.dumps({"error": {"message": message, **error}}).encode()
    return Answer([body], status, {"content-type": "application/json", **(headers or {})})


def continued(request, reply, *after):
    """The next request as the runner would make it, with the state taken through JSON."""

    def stored(state):
        return json.loads(dumps(state))

    calls = [
        ToolCall(
            call.name, call.arguments, f"c{len(request.messages)}_{n}", stored(call.provider_state)
        )
        for n, call in enumerate(reply.calls)
    ]
    said = AssistantMessage(
        reply.text, calls, reply.reasoning, reply.model, stored(reply.provider_state)
    )
    results = [ToolResult(call.id, call.name, "done") for call in calls]
    return replace(request, messages=[*request.messages, said, *results, *after])
