import gzip
import json
import subprocess
import sys

import pytest

from tests.harness.commands import run
from tests.harness.programs import find_program, wait_until, without_inherited_settings
from tests.harness.stack import CLI, Stack
from tests.release.store import AGENTS, ENV, STORED

EMPTY = b"DROP SCHEMA public CASCADE; CREATE SCHEMA public;\n"


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
def test_a_releases_database_migrates_and_its_waiting_sessions_resume(archive, tmp_path):
    stack = Stack(tmp_path, production=False, agents=AGENTS, env=ENV)
    assert run(*CLI, "restore", archive, cwd=tmp_path, env=stack.env).returncode == 0

    assert_waiting_sessions_resume(stack)


@pytest.mark.parametrize("dump", sorted(STORED.glob("*.sql.gz")), ids=lambda path: path.name)
def test_a_releases_postgresql_database_migrates_and_its_waiting_sessions_resume(dump, tmp_path):
    class Restored(Stack):
        def command(self, *args, **options):
            if args == ("migrate",):
                psql = [find_program("psql", package="postgresql"), "-v", "ON_ERROR_STOP=1"]
                script = EMPTY + gzip.decompress(dump.read_bytes())
                subprocess.run([*psql, "-q", self.postgres.url], input=script, check=True)
            return super().command(*args, **options)

    assert_waiting_sessions_resume(Restored(tmp_path, agents=AGENTS, env=ENV))


def assert_waiting_sessions_resume(stack):
    with stack:
        question, refund = stack.api("ada").get("interrupts?status=open").json()["items"]
        # Only the sweep indexes a session that has not changed since the upgrade.
        wait_until(lambda: stack.api("ada").get("sessions?q=amount+80.10").json()["items"])
        stack.decide(refund, "approve")  # the second of two approvals
        stack.decide(question, "answer", value=3)

        endings = [stack.wait_for_event(r["session"], "turn.finished") for r in (refund, question)]
        assert [each["data"]["text"] for each in endings] == [
            "It is refunded.",
            "That makes 59.70.",
        ]
        assert stack.events(refund["session"], "call.finished")[0]["data"]["result"] == (
            "Refunded 80.10."
        )
        stack.command("audit", "verify")


def test_workflows_that_0_1_0_ran_half_way_make_only_their_remaining_writes(tmp_path):
    stored = (STORED / "0.1.0-journals.sqlite3.gz").read_bytes()
    (tmp_path / "console.sqlite3").write_bytes(gzip.decompress(stored))
    env = without_inherited_settings() | ENV
    env |= {"AGENTCONSOLE_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "agentconsole.settings"}
    finish = [sys.executable, "-m", "tests.release.journals", "finish"]
    writes, answers = json.loads(subprocess.check_output(finish, env=env))
    # The release had written branch B, call A, invoices 3 and 1, and the reservation.
    assert sorted(writes) == ["book", "branch A", "call B", "invoice 0", "invoice 2"]
    assert {name: json.loads(answer) for name, answer in answers.items()} == {
        "branches": ["branch A", "branch B"],
        "loop": [[f"invoice {n}"] * 2 for n in range(4)],
        "calls": ["call A", "call B"],
        "paused_tool": ["reserve", "Go on", "book"],
    }
