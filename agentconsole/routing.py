"""Sends each connection to the pages, the API or a websocket."""

from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.handlers.asgi import ASGIHandler

import interventions.outside.sockets
import interventions.sockets
import sessions.sockets
from agentconsole.accounts.sockets import Guard
from agentconsole.core.api.handler import ProgramHandler
from agentconsole.core.refusals import is_for_programs
from agentconsole.core.sockets import NoSuchSocket

websocket_urlpatterns: list[Any] = [
    *sessions.sockets.websocket_urlpatterns,
    *interventions.sockets.websocket_urlpatterns,
    *interventions.outside.sockets.websocket_urlpatterns,
]

_pages, _programs = ASGIHandler(), ProgramHandler()
_sockets = URLRouter([*websocket_urlpatterns, NoSuchSocket.at("<path:anything>")])


async def _http(scope: Any, receive: Any, send: Any) -> None:
    await (_programs if is_for_programs(scope["path"]) else _pages)(scope, receive, send)


application = ProtocolTypeRouter({"http": _http, "websocket": Guard(_sockets)})
