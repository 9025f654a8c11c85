"""The console and the peers as running services, behind the same few methods."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress

import httpx
import psutil
import psycopg

from benchmarks.floors import is_listening
from benchmarks.peers.records import Records
from tests.harness.programs import Postgres, free_port, wait_until

# Without this, requests that arrive so fast would be folded into a storm.
NO_STORMS = '[[rule]]\nname = "each"\ntool = "pay"\nthen = "ask"\nstorm = "10000 per 1s"\n'

_FINISHED = {
    "bare": "SELECT run FROM audit WHERE run = ANY(%(runs)s) AND action = 'answered'",
    "durable": """
        SELECT workflow_uuid FROM dbos.workflow_status
        WHERE workflow_uuid = ANY(%(runs)s) AND status = 'SUCCESS'
    """,
    # The third step is the model's answer.
    "graph": """
        SELECT thread_id FROM checkpoints
        WHERE thread_id = ANY(%(runs)s) AND metadata ->> 'step' = '3'
    """,
}


class Service:
    """`progress` selects `(run, request)` for a run that waits, and `(run, NULL)` if it is done."""

    def __init__(self, postgres, starter, decider, processes, progress):
        self.url, self.progress = postgres.url, progress
        self._starter, self._decider = starter, decider
        postmaster = int((postgres.folder / "data" / "postmaster.pid").read_text().split()[0])
        self._pids = {name: each.pid for name, each in processes.items()}
        self._pids["PostgreSQL"] = postmaster

    def start(self):
        answer = self._starter.post("sessions", json={"agent": "payer", "message": "Pay"})
        return answer.raise_for_status().json()["id"]

    def approve(self, request):
        route = f"interrupts/{request}/decision"
        self._decider.post(route, json={"action": "approve"}).raise_for_status()

    def cpu_ms(self):
        """Return the CPU time so far of each part, with its children."""
        return {name: _cpu_ms(psutil.Process(pid)) for name, pid in self._pids.items()}


class Console(Service):
    def __init__(self, stack):
        progress = """
            SELECT session_id::text, id::text FROM interventions_interrupt
            WHERE session_id = ANY(%(runs)s::uuid[]) AND status = 'open'
            UNION ALL
            SELECT id::text, NULL FROM agent_sessions_session
            WHERE id = ANY(%(runs)s::uuid[]) AND status = 'idle'
        """
        parts = {"web": stack.processes["web"], "worker": stack.processes["worker-1"]}
        super().__init__(stack.postgres, stack.api("shop"), stack.api("sam"), parts, progress)
        self._stack = stack

    def awake(self):
        return nullcontext()

    def paid_at(self, run):
        """Return when the tool began, or None if it has not finished."""
        finished = self._stack.events(run, "call.finished")
        return float(finished[0]["data"]["result"]) if finished else None


class Peer(Service):
    @contextmanager
    def awake(self):
        """A peer is frozen between its measurements, so that its polling slows no other."""
        self.signal(signal.SIGCONT)
        try:
            yield
        finally:
            self.signal(signal.SIGSTOP)

    def signal(self, number):
        for name, pid in self._pids.items():
            if name != "PostgreSQL":
                os.kill(pid, number)

    def paid_at(self, run):
        written = "SELECT details FROM audit WHERE run = %s AND action = 'written'"
        with psycopg.connect(self.url) as database:
            row = database.execute(written, [run]).fetchone()
        return row and json.loads(row[0])["at"]


@contextmanager
def peer(stack, library, *, has_worker):
    """Run `durable`, `graph` or `bare` on its own PostgreSQL server, and on the stack's Redis."""
    with ExitStack() as running:
        postgres, port = Postgres(fsync=True), free_port()
        running.callback(postgres.remove)
        postgres.start()
        with closing(Records(postgres.url)) as records:
            records.create_tables()
        env = stack.env | {"DATABASE_URL": postgres.url}
        env["REDIS_URL"] = f"redis://127.0.0.1:{stack.ports['redis']}/1"

        def spawn(role, is_ready):
            log = stack.folder / f"{library}-{role}.log"
            argv = [sys.executable, "-m", f"benchmarks.peers.{library}_service", role, str(port)]
            with log.open("wb") as output:
                process = subprocess.Popen(argv, env=env, stdout=output, stderr=output)
            running.enter_context(process)
            running.callback(process.kill)
            wait_until(lambda: is_ready(log) or process.poll() is not None, 120)
            assert process.poll() is None, log.read_text()
            return process

        parts = {}
        if has_worker:
            parts["worker"] = spawn("worker", lambda log: "ready" in log.read_text())
        web = spawn("web" if has_worker else "alone", lambda log: is_listening(port))
        address = f"http://127.0.0.1:{port}"
        client = running.enter_context(httpx.Client(base_url=address, timeout=60, trust_env=False))
        progress = f"""
            SELECT id, id FROM request WHERE id = ANY(%(runs)s) AND status = 'open'
            UNION ALL SELECT *, NULL FROM ({_FINISHED[library]}) finished
        """
        service = Peer(postgres, client, client, {"web": web} | parts, progress)
        service.signal(signal.SIGSTOP)
        yield service


def _cpu_ms(process):
    own = process.cpu_times()
    seconds = own.user + own.system + own.children_user + own.children_system
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            seconds += _cpu_ms(child) / 1000
    return seconds * 1000
