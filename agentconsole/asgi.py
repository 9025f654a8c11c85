"""The web process: pages, the API and websockets."""

import os
from typing import Any

from django.core.asgi import get_asgi_application
from django.urls import re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentconsole.settings")
_pages = get_asgi_application()

# These import models, which need the apps that the line above has loaded.
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402

from agentconsole.accounts.sockets import Guard  # noqa: E402
from agentconsole.areas import exposed  # noqa: E402
from agentconsole.core.api.handler import ProgramHandler  # noqa: E402
from agentconsole.core.refusals import is_for_programs  # noqa: E402
from agentconsole.core.sockets import NoSuchSocket  # noqa: E402

_sockets = [
    each for area in exposed("websocket_urlpatterns", "routing", "sockets") for each in area
]

_sockets.append(re_path("", NoSuchSocket.as_asgi()))
_programs = ProgramHandler()


async def _http(scope: dict[str, Any], receive: Any, send: Any) -> None:
    await (_programs if is_for_programs(scope["path"]) else _pages)(scope, receive, send)


application = ProtocolTypeRouter({"http": _http, "websocket": Guard(URLRouter(_sockets))})
