"""An outside agent in a process of its own, forked from one that has imported the frameworks."""

import asyncio
import importlib
import inspect
import multiprocessing
import os
import sys
import traceback

FRAMEWORKS = ("langchain", "openai_agents", "pydantic_ai")

_NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [__name__, *(f"tests.adapters.shops.{name}_shop" for name in FRAMEWORKS)]
)


class AgentProcess:
    """Calls a function of `example`, or else of the framework's shop module."""

    def __init__(self, framework, example, folder, env, function, *args, **options):
        self._answer = folder / "answer"
        self._answer.unlink(missing_ok=True)
        job = (framework, example, folder, env, function, args, options)
        self._process = _forks.Process(target=_main, args=job)
        self._process.start()

    def kill(self):
        self._process.kill()
        self._process.join()

    def answer(self):
        self._process.join(90)
        return self._answer.read_text()


def _main(framework, example, folder, env, function, args, options):
    os.chdir(folder)
    os.environ.update(env | _NO_TELEMETRY)
    shop = sys.modules["shop"] = importlib.import_module(f"tests.adapters.shops.{framework}_shop")
    names = {"__name__": "__main__"}
    try:
        exec(example, names)
        answer = (names.get(function) or getattr(shop, function))(*args, **options)
        if inspect.iscoroutine(answer):
            answer = asyncio.run(answer)
    except Exception as error:
        traceback.print_exc()
        answer = f"raised {error!r}"
    (folder / "answer").write_text(answer)
