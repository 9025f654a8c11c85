"""Strikes the stack, one fault at a time, and brings it back."""

import signal
import threading
import time
from collections import Counter

import psycopg
import redis

LEASE_SECONDS = 4

# Every kind comes once before any comes again.
KINDS = (
    "kill_worker",
    "freeze_worker",
    "kill_postgres",
    "kill_web",
    "flush_redis",
    "kill_workers",
    "terminate_worker",
    "kill_redis",
    "cut_connections",
)


class Faults:
    def __init__(self, stack, dice):
        self.stack, self.dice = stack, dice
        self.struck = Counter()
        self.killed_at = {}  # by process id
        # While this is held, a write that was cut off may yet take effect.
        self.uncertainty = threading.Lock()

    def strike(self, kind, **options):
        getattr(self, kind)(**options)
        self.struck[kind] += 1

    def kill_worker(self):
        self._restart(self._any_worker())

    def kill_workers(self):
        self._restart(*self.stack.workers)

    def kill_web(self):
        self._restart("web")

    def kill_redis(self, seconds=1):
        self._restart("redis", seconds=seconds)

    def kill_postgres(self, seconds=1):
        self._restart("postgres", seconds=seconds)

    def terminate_worker(self):
        worker = self._any_worker()
        self.stack.stop(worker)
        self.stack.start(worker)

    def freeze_worker(self):
        worker = self._any_worker()
        with self.uncertainty:
            self.stack.signal(worker, signal.SIGSTOP)
            time.sleep(LEASE_SECONDS + 2)
            self.stack.signal(worker, signal.SIGCONT)
            time.sleep(2)

    def flush_redis(self):
        with redis.Redis("127.0.0.1", self.stack.ports["redis"]) as client:
            client.flushall()

    def cut_connections(self):
        with redis.Redis("127.0.0.1", self.stack.ports["redis"]) as client:
            client.client_kill_filter(_type="pubsub")
        with psycopg.connect(self.stack.postgres.url) as database:
            database.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE application_name = 'agentconsole'"
            )

    def _any_worker(self):
        return self.dice.choice(self.stack.workers)

    def _restart(self, *names, seconds=0):
        pids = [self.stack.processes[name].pid for name in names if name in self.stack.workers]
        self.stack.kill(*names)
        self.killed_at |= dict.fromkeys(pids, time.time())
        time.sleep(seconds)
        self.stack.start(*names)
