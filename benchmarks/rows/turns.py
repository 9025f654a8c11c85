"""Many turns at once in one worker, each waiting on a slow model over HTTP."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import psycopg

from benchmarks.table import Row

_FINISHED = """
    SELECT count(*) FROM agent_sessions_session WHERE agent = 'streamer' AND status = 'idle'
"""


class SlowModel(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        began = time.monotonic()
        for number in range(1, 51):
            time.sleep(max(began + number / 5 - time.monotonic(), 0))
            choice = {
                "delta": {"content": "word "},
                "finish_reason": "stop" if number == 50 else None,
            }
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


def measure(stack, options):
    turns = options.sized(200)
    with _Server(("127.0.0.1", options.model_port), SlowModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (one, _), (many, connections) = _run(stack, 1), _run(stack, turns)
        server.shutdown()
    memory = [f"{name} {_megabytes(stack, name):.0f} MB" for name in ("web", "worker-1", "redis")]
    figures = {
        "one turn": f"{one:.1f} s",
        f"{turns} turns": f"{many:.1f} s",
        "the worker's database connections": str(connections),
        "memory afterwards": ", ".join(memory),
    }
    yield Row(f"{turns} turns at once on a slow stream", figures, {f"{turns} to one": many / one})


def _run(stack, turns):
    """From the first request to the last turn's end."""
    worker, most = psutil.Process(stack.processes["worker-1"].pid), 0
    with psycopg.connect(stack.postgres.url, autocommit=True) as database:
        wanted = database.execute(_FINISHED).fetchone()[0] + turns
        began = time.monotonic()
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(stack.start_session, ["streamer"] * turns))
        while database.execute(_FINISHED).fetchone()[0] < wanted:
            assert time.monotonic() - began < 120, stack.log("worker-1")[-2000:]
            with suppress(psutil.Error):
                ports = [each.raddr.port for each in worker.net_connections() if each.raddr]
                most = max(most, ports.count(stack.ports["postgres"]))
            time.sleep(0.2)
    return time.monotonic() - began, most


def _megabytes(stack, name):
    return psutil.Process(stack.processes[name].pid).memory_info().rss / 1e6
