"""The console as real processes on loopback, whose parts can be killed and started again."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from tests.harness import migrated
from tests.harness.programs import (
    find_program,
    free_port,
    wait_until,
    without_inherited_settings,
)

ROOT = Path(__file__).parents[2]
AGENTS = sorted(path for path in (ROOT / "tests" / "agents").glob("[!_]*.py"))
CLI = (sys.executable, "-m", "agentconsole")
PASSWORD = "a password for tests"

# Every stack has these. `shop` is a program.
PEOPLE = {
    "olga": "operator",
    "omar": "operator",
    "sam": "supervisor",
    "ada": "admin",
    "audrey": "auditor",
    "shop": "service",
}


class Stack:
    """`with Stack(folder) as stack:` runs the parts postgres, redis, web, worker-1 and so on.

    With `production=False` there is only web, on SQLite. Each part logs to `folder/NAME.log`.
    """

    def __init__(self, folder, *, production=True, workers=1, agents=AGENTS, env=(), fsync=False):
        self.folder = Path(folder)
        self.production = production
        self.workers = [f"worker-{n + 1}" for n in range(workers)] if production else []
        self.ports = {name: free_port() for name in ("web", "redis", "postgres")}
        self.url = f"http://127.0.0.1:{self.ports['web']}"
        self.env = without_inherited_settings() | {
            "AGENTCONSOLE_HOME": str(self.folder / "home"),
            "AGENTCONSOLE_AGENTS": ",".join(map(str, agents)),
            "DJANGO_SETTINGS_MODULE": "agentconsole.settings",
            "PYTHONPATH": str(ROOT),
            "STACK_FOLDER": str(self.folder),
        }
        if production:
            self.env["REDIS_URL"] = f"redis://127.0.0.1:{self.ports['redis']}/0"
            self.env["DATABASE_URL"] = (
                f"postgres://postgres@127.0.0.1:{self.ports['postgres']}/postgres"
            )
        self.env |= dict(env)
        self.processes = {}
        self._fsync = fsync
        self._tokens, self._clients = {}, {}
        self._python_lock = threading.Lock()
        self._cleanup = ExitStack()

    def __enter__(self):
        with ExitStack() as self._cleanup:
            self.folder.mkdir(parents=True, exist_ok=True)
            if self.production:
                self.postgres = migrated.postgres(self.ports["postgres"], fsync=self._fsync)
                self._cleanup.callback(self.postgres.remove)
            elif "DATABASE_URL" not in self.env:
                migrated.copy_sqlite(self.env["AGENTCONSOLE_HOME"])
            self._cleanup.callback(lambda: self.kill(*reversed(self.processes)))
            self._spawn("python", sys.executable, "-m", "tests.harness._inside", pipes=True)
            if self.production:
                self.start("postgres", "redis")
            self.command("migrate")
            self.start("web", *self.workers)
            for name, role in PEOPLE.items():
                self.add_person(name, role)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *error):
        self._cleanup.close()

    # The parts

    def start(self, *names):
        """Return once they answer. Redis comes back empty."""
        seen = {name: len(self.log(name)) for name in names}
        for name in names:
            if name == "postgres":
                self.postgres.start()
            elif name == "redis":
                redis = find_program("redis-server", package="redis")
                port = str(self.ports["redis"])
                self._spawn(name, redis, "--port", port, "--bind", "127.0.0.1", "--save", "")
            elif name == "web":
                self._spawn(name, *CLI, "serve", "--port", str(self.ports["web"]))
            else:
                self._spawn(name, *CLI, "worker")
        for name in set(names) - {"postgres"}:
            wait_until(lambda name=name: self._is_up(name, seen[name]), 120)

    def kill(self, *names):
        """End parts with no warning."""
        for name in names:
            if name == "postgres":
                self.postgres.kill()
            elif name in self.processes:
                self.signal(name, signal.SIGKILL)
                self.processes.pop(name).communicate()

    def stop(self, name):
        """End a part with SIGTERM, and give its exit status."""
        self.processes[name].terminate()
        status = self.processes[name].wait(90)
        self.kill(name)
        return status

    @contextmanager
    def restarted_with(self, **variables):
        """Run the web process and the workers with more variables, and then as they were."""

        def restart(env):
            self.kill("web", *self.workers)
            self.env = env
            self.start("web", *self.workers)

        before = self.env
        try:
            restart(before | variables)
            yield
        finally:
            restart(before)

    def signal(self, name, number):
        """SIGSTOP freezes a part, and SIGCONT thaws it."""
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def log(self, name):
        path = self.folder / f"{name}.log"
        return path.read_text(errors="replace") if path.exists() else ""

    # Reaching in

    def python(self, code, **names):
        """Run code against this stack's database, and give back what it calls `result`."""
        with self._python_lock:
            inside = self.processes["python"]
            print(json.dumps([textwrap.dedent(code), names]), file=inside.stdin, flush=True)
            answer = json.loads(inside.stdout.readline() or "{}")
        assert "result" in answer, answer.get("error") or self.log("python")
        return answer["result"]

    def command(self, *args, stdin=""):
        """Run an `agentconsole` command that must succeed, and give its standard output."""
        code = """
            from click.testing import CliRunner
            from agentconsole.cli import main
            done = CliRunner().invoke(main, args, stdin, catch_exceptions=False)
            assert done.exit_code == 0, done.output
            result = done.stdout.strip()
        """
        return self.python(code, args=list(map(str, args)), stdin=stdin)

    def add_person(self, name, role, **options):
        """Takes the options of `accounts.people.add_person`, such as `password=PASSWORD`."""
        code = """
            from agentconsole.accounts import people, tokens
            from agentconsole.accounts.models import Person
            known = Person.objects.filter(user__username=name).first()  # in a restored database
            result = tokens.create_token(known or people.add_person(name, role, **options))
        """
        self._tokens[name] = self.python(code, name=name, role=role, options=options)

    def token(self, name):
        return self._tokens[name]

    def cookie(self, name):
        """The name and value of a new login's cookie."""
        code = """
            from django.conf import settings
            from django.test import Client
            from agentconsole.accounts.people import find_person
            client = Client()
            client.force_login(find_person(name).user)
            cookie = client.cookies[settings.SESSION_COOKIE_NAME]
            result = cookie.key, cookie.value
        """
        return self.python(code, name=name)

    def load_policy(self, toml):
        """Replaces every rule. On the shared stack, match only your own agents."""
        path = self.folder / "policy.toml"
        path.write_text(textwrap.dedent(toml))
        self.command("policy", "load", path)

    # As a client

    def api(self, name):
        if name not in self._clients:
            headers = {"Authorization": f"Bearer {self.token(name)}"}
            client = httpx.Client(
                base_url=f"{self.url}/api/v1/", headers=headers, timeout=60, trust_env=False
            )
            self._clients[name] = client
            self._cleanup.callback(client.close)
        return self._clients[name]

    def socket(self, path, name=None, headers=(), **options):
        """A blocking websocket, for use in a `with`."""
        token = {"Authorization": f"Bearer {self.token(name)}"} if name else {}
        url = self.url.replace("http", "ws", 1) + path
        headers = token | dict(headers)
        return connect(url, additional_headers=headers, proxy=None, open_timeout=60, **options)

    def start_session(self, agent, message="Hello", *, by="shop", **body):
        """Give the new session's id."""
        answer = self.api(by).post("sessions", json={"agent": agent, "message": message, **body})
        assert answer.status_code == 201, answer.text
        return answer.json()["id"]

    def events(self, session, kind=None):
        found, page = [], {"next": "0"}
        while page["next"]:
            route = f"sessions/{session}/events?after={page['next']}"
            page = self.api("ada").get(route).raise_for_status().json()
            found += page["items"]
        return [event for event in found if kind in (None, event["type"])]

    def wait_for_event(self, session, kind, count=1):
        """Give the `count`th event of that type."""
        return wait_until(lambda: self.events(session, kind)[count - 1 :])[0]

    def wait_for_request(self, session):
        """Give an open interrupt of the session."""
        route = f"interrupts?status=open&session={session}"
        return wait_until(lambda: self.api("ada").get(route).json()["items"])[0]

    def decide(self, request, action, *, by="olga", **body):
        answer = self.api(by).post(
            f"interrupts/{request['id']}/decision", json={"action": action, **body}
        )
        assert answer.status_code == 200, answer.text
        return answer.json()

    def _spawn(self, name, *argv, pipes=False):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                argv,
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.PIPE if pipes else subprocess.DEVNULL,
                stdout=subprocess.PIPE if pipes else log,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def _is_up(self, name, seen):
        assert self.processes[name].poll() is None, f"{name} ended:\n{self.log(name)[seen:]}"
        if name == "redis":
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.ports[name])) == 0
        return ("agentconsole is at" if name == "web" else "is ready") in self.log(name)[seen:]


@pytest.fixture(scope="session")
def _shared_stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack")) as running:
        yield running


@pytest.fixture(scope="module")
def stack(_shared_stack):
    """The production stack that all tests share. Start again whatever you kill.

    Files reach it in any order, so none leaves its rules, teams or waiting sessions to the next.
    """
    yield _shared_stack
    _shared_stack.load_policy("rule = []")
    _shared_stack.python("""
        from contextlib import suppress
        from agentconsole.accounts.models import Team
        from agentconsole.accounts.people import find_person
        from agentconsole.core.problems import Problem
        from interventions.conversations import returning
        from interventions.models import HeldConversation, Interrupt
        from sessions import actions
        from sessions.log.append import locked_log
        for session in HeldConversation.objects.values_list("pk", flat=True):
            with locked_log(session) as log:
                returning.withdraw(log, reason="Its test is over.", by="sam")
                HeldConversation.objects.filter(pk=session).delete()
        Team.objects.all().delete()
        for session in {each.session_id for each in Interrupt.objects.open()}:
            with suppress(Problem):
                actions.cancel(session, by=find_person("sam"))
    """)
