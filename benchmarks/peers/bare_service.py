"""The floor of an approval: Daphne, Django and Celery, with the console's seven commits.

Each commit is one small statement. There is no middleware, ORM, agent or policy. Run it as
`worker` or `web PORT`.
"""

import os
import sys
import time
import uuid

from celery import Celery
from daphne.cli import CommandLineInterface
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.http import JsonResponse
from django.urls import path

from benchmarks.peers import endpoints, records

settings.configure(ROOT_URLCONF=__name__)
tasks = Celery(broker=os.environ["REDIS_URL"], fixups=[])
tasks.set_default()
tasks.conf.update(task_ignore_result=True, worker_prefetch_multiplier=0)
tasks.conf.task_default_queue = "bare"  # LangGraph's worker uses the same Redis


def start_session(request):
    run = str(uuid.uuid4())
    records.of_this_process().note(run, "received")
    start.delay(run)
    return JsonResponse({"id": run}, status=201)


def decide(request, run):
    if is_decided := records.of_this_process().decide(run):
        resume.delay(run)
    return JsonResponse({"id": run}, status=200 if is_decided else 409)


@tasks.task(name="start")
def start(run):
    records.of_this_process().note(run, "turn started")
    records.of_this_process().open_request(run, endpoints.CALL)


@tasks.task(name="resume")
def resume(run):
    rows = records.of_this_process()
    rows.note(run, "call started")
    rows.note_write(run, endpoints.CALL | {"at": time.time()})
    rows.note(run, "answered")


urlpatterns = [path("sessions", start_session), path("interrupts/<run>/decision", decide)]
application = get_asgi_application()


def main(role, port=""):
    records.of_this_process()  # before the threads, which would each open a pool
    if role == "worker":
        print("ready", flush=True)
        quiet = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
        tasks.worker_main(["-q", "worker", "-P", "threads", "-c", "8", *quiet])
    else:
        CommandLineInterface().run(["-v0", "-p", port, f"{__name__}:application"])


if __name__ == "__main__":
    main(*sys.argv[1:])
