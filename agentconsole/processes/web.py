"""The web process. Without Redis it runs the turns too."""

import asyncio
import errno
import ipaddress
import logging
import signal
import socket
from collections.abc import Callable

from django.conf import settings
from django.urls import get_resolver
from django.utils.module_loading import import_string

from agentconsole.core.http import links
from agentconsole.core.realtime import publish
from agentconsole.processes.daphne import BoundedServer
from agentconsole.processes.startup import tune_interpreter
from agentconsole.processes.tasks import send_wakes_to_celery
from agentconsole.processes.turns import HostedWorker
from agentconsole.sdk.errors import SetupError
from interventions.gateway import holding
from sessions.log import wake

logger = logging.getLogger(__name__)

_REQUEST_SECONDS = 3


def serve(host: str, port: int, *, on_ready: Callable[[str], object] = lambda url: None) -> None:
    """Run until SIGTERM or SIGINT, then drain. Port 0 takes any free one."""
    listener = listen(host, port)
    address = f"[{host}]" if ":" in host else host
    url = settings.CONFIG.public_url or f"http://{address}:{listener.getsockname()[1]}"
    links.remember(url)
    application = import_string(settings.ASGI_APPLICATION)
    _ = get_resolver().reverse_dict  # imports every view now, not in the first request
    runner = None if settings.CONFIG.redis_url else HostedWorker()
    stopping: list[asyncio.Task[None]] = []

    def ready() -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(begin_to_stop))
        publish.listen_here()
        loop.run_in_executor(None, on_ready, url).add_done_callback(stop_on_failure)

    def stop_on_failure(greeting: asyncio.Future[object]) -> None:
        if error := greeting.exception():
            logger.error("The server could not start.", exc_info=error)
            begin_to_stop()

    def begin_to_stop() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl+C ends it at once
        if not stopping:
            stopping.append(asyncio.create_task(stop()))

    async def stop() -> None:
        try:
            holding.release_all()
            requests = asyncio.create_task(server.wind_down(_REQUEST_SECONDS))
            if runner:
                await asyncio.to_thread(runner.end)
            await requests
        finally:
            server.stop()

    server = BoundedServer(application, listener, ready)
    if runner:
        wake.send_with(runner.submit)  # type: ignore[arg-type]
        runner.begin()
    else:
        send_wakes_to_celery()
    tune_interpreter()
    server.run()


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError) as error:
        raise SetupError(f"{host!r} is not an address. Try --host 127.0.0.1.") from error
    if not (ipaddress.ip_address(address[0]).is_loopback or settings.CONFIG.public_url):
        raise SetupError(
            f"Other machines could reach {host}, and cookies, forms and websockets are safe only "
            "once the console knows its address. Set AGENTCONSOLE_PUBLIC_URL, as in "
            "https://console.example.com, or use --host 127.0.0.1."
        )
    try:
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} is in use. Stop what uses it, or choose another with --port."
            ) from error
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
