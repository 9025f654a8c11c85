"""The least that Django, Channels and Celery can do, with none of the console. Run by `floors`."""

import functools
import os
import time

import psycopg
from celery import Celery
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import ProtocolTypeRouter
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.http import HttpResponse
from django.urls import path

_LAYER = "channels_redis.pubsub.RedisPubSubChannelLayer"
_REDIS = os.environ["REDIS_URL"]

settings.configure(
    ROOT_URLCONF=__name__,
    CHANNEL_LAYERS={"default": {"BACKEND": _LAYER, "CONFIG": {"hosts": [_REDIS]}}},
)
tasks = Celery(broker=_REDIS, fixups=[])
tasks.set_default()


class Everyone(AsyncWebsocketConsumer):
    """Sends what one socket says to all of them."""

    groups = ("everyone",)

    async def receive(self, text_data):
        await self.channel_layer.group_send("everyone", {"type": "relay", "text": text_data})

    async def relay(self, message):
        await self.send(message["text"])


def decide(request):
    _commit("decided")
    resume.delay()
    return HttpResponse()


@tasks.task(ignore_result=True)
def resume():
    _commit("started")
    _commit(repr(time.time()))  # the tool


def _commit(text):
    _database().execute("INSERT INTO log (text) VALUES (%s)", [text])


@functools.cache
def _database():
    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, prepare_threshold=0)


urlpatterns = [path("decide", decide)]
application = ProtocolTypeRouter({"http": get_asgi_application(), "websocket": Everyone.as_asgi()})
