"""A webhook's receiver on loopback."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from interventions.webhooks import changes
from interventions.webhooks.models import Delivery
from tests.harness.programs import wait_until


@dataclass
class Post:
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


class Receiver(ThreadingHTTPServer):
    """Answers with `status` and `answer_headers`. A post to /stuck waits until the test ends."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts = []
        self.tls = None
        self.status, self.answer_headers = 200, {}
        self.released = threading.Event()

    def get_request(self):
        link, address = super().get_request()
        return self.tls.wrap_socket(link, server_side=True) if self.tls else link, address

    def handle_error(self, request, client_address):
        """The console hangs up as soon as it has read enough."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append(Post(self.path, dict(self.headers), raw))
        if self.path == "/stuck":
            self.server.released.wait()
        self.send_response(self.server.status)
        for name, value in self.server.answer_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"<b>answered</b>\x00")

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def private_allowed(settings, monkeypatch):
    monkeypatch.setattr(settings.CONFIG, "webhooks_allow_private", True)


@pytest.fixture
def add_webhook(console, receiver, private_allowed):
    def add(path="/hook", **options):
        return changes.add_webhook(receiver.url + path, by=console.person("admin"), **options)

    return add


@pytest.fixture
def deliver(console):
    """Sweep, after moving the clock, until the deliveries have had so many attempts in all."""

    def deliver(attempts, after=0):
        def is_done():
            console.advance(0)
            made = sum(len(each.attempts) for each in Delivery.objects.all())
            assert made <= attempts
            return made == attempts

        console.advance(after)
        wait_until(is_done)
        return list(Delivery.objects.order_by("created_at"))

    return deliver
