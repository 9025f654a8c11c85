"""The least that Channels can do for a broadcast, with none of the console. Run by `floors`."""

import os

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import ProtocolTypeRouter
from django.conf import settings

_LAYER = "channels_redis.pubsub.RedisPubSubChannelLayer"

settings.configure(
    CHANNEL_LAYERS={"default": {"BACKEND": _LAYER, "CONFIG": {"hosts": [os.environ["REDIS_URL"]]}}},
)


class Everyone(AsyncWebsocketConsumer):
    """Sends what one socket says to all of them."""

    groups = ("everyone",)

    async def receive(self, text_data):
        await self.channel_layer.group_send("everyone", {"type": "relay", "text": text_data})

    async def relay(self, message):
        await self.send(message["text"])


application = ProtocolTypeRouter({"websocket": Everyone.as_asgi()})
