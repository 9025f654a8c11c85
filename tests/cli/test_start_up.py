"""What is wrong at the start is said in a line or two, with the fix."""

import socket

import pytest

from agentconsole.processes.web import listen
from agentconsole.sdk.errors import SetupError
from tests.harness.commands import run
from tests.harness.programs import free_port
from tests.harness.stack import CLI

pytestmark = pytest.mark.slow

NEEDS_KEY = (
    "from agentconsole import Agent\nhelper = Agent(name='helper', model='openai:gpt-6.2-sol')"
)


@pytest.mark.parametrize(
    ("arguments", "source", "env", "message"),
    [
        ("serve --agents mine.py", "import nowhere", {}, "mine.py, line 1: ModuleNotFoundError"),
        ("serve --agents mine", NEEDS_KEY, {}, "OPENAI_API_KEY"),
        ("worker", "", {}, "A worker needs REDIS_URL"),
        ("token create ada", "", {}, "Run `agentconsole migrate`"),
        ("migrate", "", {"AGENTCONSOLE_CONCURRENCY": "many"}, "AGENTCONSOLE_CONCURRENCY is wrong"),
        ("migrate", "", {"DJANGO_SETTINGS_MODULE": "mine"}, "are not the console's"),
        (
            "serve",
            "",
            {"DATABASE_URL": f"postgres://user:hunter2@127.0.0.1:{free_port()}/shop"},
            "Connection refused. Check that PostgreSQL is running",
        ),
    ],
    ids=["import", "key", "worker", "migrations", "variable", "settings", "database"],
)
def test_a_fault_of_the_set_up_gives_a_short_message(tmp_path, arguments, source, env, message):
    (tmp_path / "mine.py").write_text(source)

    done = run(*CLI, *arguments.split(), cwd=tmp_path, env=env)

    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert "hunter2" not in done.stderr


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SetupError, match=f"Port {port} is in use"):
            listen("127.0.0.1", port)


def test_binding_beyond_loopback_needs_the_public_url():
    with pytest.raises(SetupError, match="Set AGENTCONSOLE_PUBLIC_URL"):
        listen("0.0.0.0", 0)
