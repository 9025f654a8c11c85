"""The same work through the API, in a Celery worker, with a websocket listening."""

import json
import time

import psycopg

from tests.harness.programs import wait_until

# Through JSON, since an earlier commit may lack the column.
_UNINDEXED = "SELECT 1 FROM agent_sessions_session s WHERE to_jsonb(s) ->> 'is_indexed' = 'false'"


class Ours:
    def __init__(self, stack):
        self.stack, self.url = stack, stack.postgres.url

    def run(self, task):
        """Return the session's id and its final answer."""
        session = self.stack.start_session("stepper", task)
        with self.stack.socket(f"/ws/sessions/{session}", "olga") as socket:
            return session, _await(socket, "turn.finished")["text"]

    def step_ms(self, steps, writes=False):
        return json.loads(self.run(f"{steps} time {'store' if writes else 'fetch'}")[1])

    def wait_for_search_index(self):
        with psycopg.connect(self.url, autocommit=True) as database:
            wait_until(lambda: not database.execute(_UNINDEXED).fetchone(), 120)

    def resume_ms(self, steps):
        session = self.stack.start_session("stepper", f"{steps} pay")
        with self.stack.socket(f"/ws/sessions/{session}", "olga") as socket:
            request = _await(socket, "interrupt.opened")
            time.sleep(0.2)  # until it really waits
            sent = time.time()
            self.stack.decide({"id": request["interrupt_id"]}, "approve")
            paid_at = float(_await(socket, "call.finished")["result"])
            _await(socket, "turn.finished")
        return (paid_at - sent) * 1000


def _await(socket, kind):
    # Only the wanted frame is parsed, so that the listener takes little from the two cores.
    while f'"type":"{kind}"' not in (frame := socket.recv(120))[:60]:
        pass
    return json.loads(frame)["data"]
