"""The two routes of a peer's service, on Starlette and Uvicorn."""

import uuid

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse
from starlette.routing import Route

from benchmarks.peers import records

CALL = {"name": "pay", "args": {"amount": 5}}


def serve(port, start, resume):
    """`start(run, message)` and `resume(run)` hand work to the library, and do not wait for it."""

    def approve(run):
        if is_decided := records.of_this_process().decide(run):
            resume(run)
        return is_decided

    async def start_run(request):
        run = str(uuid.uuid4())
        await run_in_threadpool(start, run, (await request.json())["message"])
        return JSONResponse({"id": run}, 201)

    async def decide(request):
        run, action = request.path_params["run"], (await request.json())["action"]
        is_decided = action == "approve" and await run_in_threadpool(approve, run)
        return JSONResponse({"id": run}, 200 if is_decided else 409)

    routes = [
        Route("/sessions", start_run, methods=["POST"]),
        Route("/interrupts/{run}/decision", decide, methods=["POST"]),
    ]
    uvicorn.run(Starlette(routes=routes), port=port, log_level="warning", timeout_keep_alive=600)
