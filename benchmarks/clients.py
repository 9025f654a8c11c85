"""Clients that take approvals from start to answer, in the same way for every service."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import psycopg

_POLL_SECONDS = 0.005
_PATIENCE_SECONDS = 60


class Clients:
    """One thread reads the database for all clients, so that waiting costs no service anything."""

    def __init__(self, service):
        self._service = service
        self._waiting = {}  # by run: whether it waits for a request, and the future
        self._is_stopped = False

    def open_request(self):
        run = self._service.start()
        return run, self._wait(run, for_request=True)

    def finish(self, run):
        self._wait(run, for_request=False)

    def approvals(self, clients, seconds):
        """Keep each client busy for `seconds`. Return the finished runs, and the time they took."""
        began = time.perf_counter()

        def client(_):
            runs = []
            while not runs or time.perf_counter() - began < seconds:
                run, request = self.open_request()
                self._service.approve(request)
                self.finish(run)
                runs.append(run)
            return runs

        with ThreadPoolExecutor(clients) as threads:
            runs = [run for each in threads.map(client, range(clients)) for run in each]
        return runs, time.perf_counter() - began

    def watch(self):
        with psycopg.connect(self._service.url, autocommit=True) as database:
            while not self._is_stopped:
                time.sleep(_POLL_SECONDS)
                if waiting := self._waiting.copy():
                    for run, request in database.execute(
                        self._service.progress, {"runs": list(waiting)}
                    ):
                        for_request, future = waiting[run]
                        if for_request == (request is not None):
                            del self._waiting[run]
                            future.set_result(request)

    def stop(self):
        self._is_stopped = True

    def _wait(self, run, *, for_request):
        self._waiting[run] = for_request, (future := Future())
        return future.result(_PATIENCE_SECONDS)


@contextmanager
def clients_of(service):
    clients = Clients(service)
    watcher = threading.Thread(target=clients.watch)
    with service.awake():
        watcher.start()
        try:
            yield clients
        finally:
            clients.stop()
            watcher.join()
