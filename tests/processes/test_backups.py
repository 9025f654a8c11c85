from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner

from agentconsole.cli import main
from tests.harness.commands import run
from tests.harness.manual import samples
from tests.harness.programs import find_program
from tests.harness.stack import CLI, ROOT, Stack

pytestmark = pytest.mark.slow


def test_a_backup_of_a_running_console_restores_elsewhere_with_its_waiting_sessions(tmp_path):
    archive = tmp_path / "backup.zip"
    with Stack(tmp_path, production=False, agents=[ROOT / "tests/agents/plumbing.py"]) as stack:
        session = stack.start_session("treasurer")
        request = stack.wait_for_request(session)
        stack.command("backup", archive)
        later = stack.start_session("parrot")
        with pytest.raises(AssertionError, match="The console is running"):
            stack.command("restore", archive)
        stack.stop("web")

        stack.env["AGENTCONSOLE_HOME"] = str(tmp_path / "another-machine")
        restored = run(*CLI, "restore", archive, cwd=tmp_path, env=stack.env)
        stack.start("web")
        stack.decide(request, "approve")

        assert "check your own records" in restored.stdout, restored.stderr
        assert stack.wait_for_event(session, "turn.finished")["data"]["text"] == "It is sent."
        assert stack.api("ada").get(f"sessions/{later}").status_code == 404
        assert run(*CLI, "audit", "verify", cwd=tmp_path, env=stack.env).returncode == 0
        assert archive.stat().st_mode & 0o777 == 0o600

        stack.stop("web")
        stack.command("restore", archive)  # over the first store, which knows the later session
        (replaced,) = (tmp_path / "home").glob("replaced-*")
        assert {"console.sqlite3", "secret-key"} <= {path.name for path in replaced.iterdir()}


def test_a_damaged_backup_and_a_taken_name_change_nothing(db, tmp_path, settings):
    archive = tmp_path / "backup.zip"
    invoke = CliRunner().invoke
    invoke(main, ["backup", str(archive)])
    archive.write_bytes(archive.read_bytes()[:-200])

    assert "exists already" in invoke(main, ["backup", str(archive)]).output
    assert "is not a whole backup" in invoke(main, ["restore", str(archive)]).output
    assert "Could not write" in invoke(main, ["backup", str(tmp_path / "no" / "b.zip")]).output
    assert not list(settings.CONFIG.home.glob("replaced-*"))


def test_with_postgresql_backup_points_to_its_own_tools(stack):
    with pytest.raises(AssertionError, match="use pg_dump"):
        stack.command("backup", "unused.zip")


def test_the_documented_postgresql_commands_restore_a_waiting_session(stack, tmp_path):
    session = stack.start_session("treasurer")
    stack.wait_for_request(session)
    dump, restore = next(s for s in samples("deployment", "sh") if "pg_dump" in s).splitlines()
    copy = stack.postgres.url.removesuffix("postgres") + "restored"
    programs = Path(find_program("pg_dump", package="postgresql")).parent
    env = stack.env | {"PATH": f"{programs}:{stack.env['PATH']}"}
    with psycopg.connect(stack.postgres.url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE restored")

    steps = [
        run("sh", "-c", dump, cwd=tmp_path, env=env),
        run("sh", "-c", restore, cwd=tmp_path, env=env | {"DATABASE_URL": copy}),
        run(*CLI, "audit", "verify", cwd=tmp_path, env=env | {"DATABASE_URL": copy}),
    ]

    assert [step.stderr for step in steps if step.returncode] == []
    with psycopg.connect(copy) as restored:
        status = restored.execute(
            "SELECT status FROM agent_sessions_session WHERE id = %s", [session]
        )
        assert status.fetchone() == ("waiting",)
