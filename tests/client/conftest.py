import threading
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from agentconsole.runtime.loops import in_thread


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        faults = self.server.faults.get(self.path.partition("?")[0].rpartition("/")[2])
        fault = faults.pop(0) if faults else None
        if isinstance(fault, int):
            answer = httpx.Response(fault, text="Not now")
        else:
            url, headers = self.server.target + self.path, dict(self.headers)
            answer = self.server.http.request(self.command, url, content=body, headers=headers)
        if fault != "lose the answer":
            self.send_response(answer.status_code)
            self.end_headers()
            self.wfile.write(answer.content)

    do_GET = do_POST = relay

    def log_message(self, *parts):
        pass


@pytest.fixture
def bad_line(embedded):
    """A way to the console. `faults` lists, by a path's last part, what befalls each try."""
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server,
        httpx.Client(timeout=60, trust_env=False) as server.http,
    ):
        server.target, server.faults = embedded.url, {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def meanwhile():
    def start(function, *args, **options) -> Future:
        return in_thread(lambda: function(*args, **options))

    return start
