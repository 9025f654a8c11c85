import sys

import httpx
import pytest
from click.testing import CliRunner

from agentconsole.cli import main
from tests.harness.commands import run, running
from tests.harness.stack import CLI, ROOT

pytestmark = pytest.mark.slow


def test_what_init_writes_passes_as_it_is_and_is_never_overwritten(tmp_path):
    CliRunner().invoke(main, ["init", str(tmp_path)])
    tested = run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
    (tmp_path / "agents.py").write_text("mine")

    again = CliRunner().invoke(main, ["init", str(tmp_path)])

    assert "2 passed" in tested.stdout, tested.stdout
    assert (again.exit_code, (tmp_path / "agents.py").read_text()) == (1, "mine")


def test_serve_says_how_to_make_an_admin_and_reloads_a_changed_agent(tmp_path):
    CliRunner().invoke(main, ["init", str(tmp_path)])
    agents = tmp_path / "agents.py"
    source = agents.read_text()

    with running(
        *CLI, "serve", "--reload", "--port=0", "--agents=agents.py", cwd=tmp_path
    ) as serve:
        serve.wait_for("Agents: support\n.*agentconsole user add NAME --role admin")
        agents.write_text(source + "def (")
        serve.wait_for("did not load.*SyntaxError")
        agents.write_text(source.replace('name="support"', 'name="helpdesk"'))
        serve.wait_for("Agents: helpdesk")

    assert serve.process.returncode == 0


def test_djangos_runserver_starts_the_whole_console(tmp_path):
    runserver = (sys.executable, ROOT / "manage.py", "runserver", "0", "--noreload")

    with running(*runserver, cwd=tmp_path) as serve:
        url = serve.wait_for(r"agentconsole is at (\S+)")[1]
        ready = httpx.get(f"{url}/readyz", trust_env=False, timeout=60)

    assert ready.json() == dict.fromkeys(["database", "redis", "workers", "disk", "slots"], True)
