import socket
import subprocess

import httpx
import pytest

from agentconsole.demo import staff
from tests.harness.programs import without_inherited_settings
from tests.harness.stack import CLI, ROOT


def test_each_role_has_a_link_and_every_page_says_that_the_model_is_scripted(demo):
    assert {"operator", "supervisor", "admin", "auditor"} <= demo.links.keys()
    with httpx.Client(base_url=demo.url, follow_redirects=True, trust_env=False, timeout=60) as web:
        assert "scripted model" in web.get("/accounts/login/").text
        for name, link in demo.links.items():
            assert f">{name}</b>" in web.get(link).text
        for path in ("/inbox", "/sessions", "/team", "/insights", "/policy", "/audit"):
            assert "scripted model" in web.get(path).raise_for_status().text
        assert web.get(demo.links["operator"].replace("operator", "admin")).status_code == 403


def test_the_demo_leaves_the_users_own_home_alone(demo):
    assert not (demo.folder / "real-home").exists()
    assert len(list(demo.folder.glob("*/console.sqlite3"))) == 1


def test_a_real_console_has_none_of_the_demos_pages(console, client, settings):
    console.person("admin")
    settings.ROOT_URLCONF = "agentconsole.demo.urls"
    link = staff.sign_in_path("admin")
    assert client.get(link).status_code == 302

    settings.ROOT_URLCONF = "agentconsole.urls"

    assert [client.get(path).status_code for path in (link, "/demo/chat")] == [404, 404]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--home .", "holds something other than a demo"),
        ("--model openai:gpt-4o --traffic", "would call the model without end"),
        ("--model openai:gpt-4o", "OPENAI_API_KEY"),
        ("--port {taken}", "is in use"),
    ],
)
def test_a_demo_that_cannot_start_says_why_and_touches_nothing(tmp_path, options, said):
    (real := tmp_path / "console.sqlite3").write_text("real data")
    env = without_inherited_settings() | {"PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path)}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        argv = [*CLI, "demo", *options.format(taken=taken.getsockname()[1]).split()]
        done = subprocess.run(argv, env=env, cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, said in done.stderr) == (1, True), done.stderr
    assert "Traceback" not in done.stderr
    assert (list(tmp_path.iterdir()), real.read_text()) == ([real], "real data")
