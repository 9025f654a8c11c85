import asyncio
import resource

from agentconsole.runtime.loops import BackgroundLoop
from tests.providers.model_server import HELLO, finish, serving, stall
from tests.providers.streams import (
    chunk,
    saying,
)


def ignore(progress):
    pass


def test_hundreds_of_streams_are_open_at_once():
    files, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(files, 1024), most_files))

    async def run():
        everyone = asyncio.Barrier(300)
        async with serving([everyone.wait, *saying("Hi")]) as server:
            model = server.model()
            return await asyncio.gather(*(model.complete(HELLO, ignore) for _ in range(300)))

    assert [reply.text for reply in finish(run())] == ["Hi"] * 300


def test_a_connection_is_used_again_but_never_from_another_loop():
    async def run():
        async with serving(saying("Hi")) as server:
            model = server.model()
            for _ in range(3):
                await model.complete(HELLO, ignore)
            assert len(server.connections) == 1
            await asyncio.wrap_future(BackgroundLoop("other").submit(model.complete(HELLO, ignore)))
            assert (len(server.connections), len(server.received)) == (2, 4)

    finish(run())


def test_a_stop_hangs_up_so_that_the_server_stops_generating():
    async def run():
        async with serving([chunk(content="Once"), stall], saying("Next")) as server:
            model, begun = server.model(), asyncio.Event()
            reply = asyncio.create_task(model.complete(HELLO, lambda _: begun.set()))
            await begun.wait()
            reply.cancel()
            _, from_client = server.connections[0]
            assert await asyncio.wait_for(from_client.read(), 30) == b""
            assert (await model.complete(HELLO, ignore)).text == "Next"
            assert reply.cancelled()

    finish(run())
