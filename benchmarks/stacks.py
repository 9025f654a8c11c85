"""The production stack as the benchmark runs it: one worker, and fsync on."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from tests.harness.stack import ROOT, Stack

OURS = "agentconsole"


class _EarlierStack(Stack):
    def command(self, *args, **options):
        """A stack starts with this checkout's tables, and an earlier commit must make its own."""
        if args == ("migrate",):
            with psycopg.connect(self.postgres.url) as database:
                database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return super().command(*args, **options)


def new_stack(options, source=ROOT, **stack_options):
    env = {
        "OPENAI_BASE_URL": f"http://127.0.0.1:{options.model_port}/v1",
        "OPENAI_API_KEY": "bench",
        "PYTHONPATH": str(source),
    }
    folder = tempfile.mkdtemp(dir=options.folder)
    return (Stack if source == ROOT else _EarlierStack)(
        folder, agents=[Path(__file__).with_name("agents.py")], env=env, fsync=True, **stack_options
    )


def sources(options):
    """Return the folder of each version to run, by its name in the tables."""
    return {OURS: ROOT} | (
        {f"commit {options.against}": options.earlier} if options.earlier else {}
    )


@contextmanager
def running(options, source):
    with new_stack(options, source) as stack:
        loaded = stack.python("import sessions.models; result = sessions.models.__file__")
        assert Path(loaded).is_relative_to(source), f"{loaded} was loaded in place of {source}"
        yield stack


@contextmanager
def versions(stack, options):
    """Give the shared stack, and one that runs the earlier commit, by their names."""
    with ExitStack() as stacks:
        yield {
            name: stack if source == ROOT else stacks.enter_context(running(options, source))
            for name, source in sources(options).items()
        }


def unpack(commit, folder):
    """Return a folder with a commit's files. They run on the packages of this checkout."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        sys.exit(f"--against {commit}: {archive.stderr.decode().strip()}")
    source = Path(tempfile.mkdtemp(dir=folder))
    subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
    return source
