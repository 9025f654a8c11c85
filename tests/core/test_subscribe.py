import asyncio

from channels.layers import get_channel_layer

from agentconsole.core.realtime import publish, subscribe


async def _subscribed(listener):
    assert await listener.take(30) == []


def test_each_listener_hears_its_own_groups_in_order():
    async def scenario():
        with subscribe.listen("a") as first, subscribe.listen("a", "b") as second:
            await _subscribed(first)
            for number, group in enumerate("aba"):
                await asyncio.to_thread(publish.publish, group, {"type": "note", "number": number})
            return await _numbers(first, 2), await _numbers(second, 3)

    assert asyncio.run(scenario()) == ([0, 2], [0, 1, 2])


def test_a_listener_that_falls_behind_is_told_to_read_the_database_and_holds_little():
    async def scenario():
        listener = subscribe.Listener()
        for number in range(50_000):
            listener.add({"number": number})
        return await listener.take(30), await listener.take(30)

    first, rest = asyncio.run(scenario())

    assert first == []
    assert len(rest) <= 1000
    assert rest[-1] == {"number": 49_999}


def test_a_listener_outlives_the_expiry_of_its_group(monkeypatch):
    monkeypatch.setattr(subscribe, "_RENEW_SECONDS", 0.01)

    async def scenario():
        with subscribe.listen("a") as listener:
            await _subscribed(listener)
            get_channel_layer().groups.clear()
            await _subscribed(listener)
            publish.publish("a", {"type": "note", "number": 7})
            return await _numbers(listener, 1)

    assert asyncio.run(scenario()) == [7]


async def _numbers(listener, count):
    heard = []
    async with asyncio.timeout(30):
        while len(heard) < count:
            heard += [message["number"] for message in await listener.take(30)]
    return heard
