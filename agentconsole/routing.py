"""Sends each connection to Django, to a gateway, or to a websocket's consumer."""

from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.handlers.asgi import ASGIHandler

import interventions.customer_chat.sockets
import interventions.inbox.sockets
import sessions.sockets
from agentconsole.accounts.sockets import Guard
from agentconsole.core.http.api.long_polls import share_a_thread
from agentconsole.core.realtime.sockets import NoSuchSocket
from interventions.gateway.endpoint import serve_gateways

websocket_urlpatterns: list[Any] = [
    *sessions.sockets.websocket_urlpatterns,
    *interventions.inbox.sockets.websocket_urlpatterns,
    *interventions.customer_chat.sockets.websocket_urlpatterns,
]

_sockets = URLRouter([*websocket_urlpatterns, NoSuchSocket.at("<path:anything>")])

application = ProtocolTypeRouter(
    {"http": serve_gateways(share_a_thread(ASGIHandler())), "websocket": Guard(_sockets)}
)
