import re
import select
import socket
import subprocess

import httpx
import pytest

from agentconsole.demo import staff
from tests.harness.demo import demo_environment, running_demo
from tests.harness.stack import CLI

pytestmark = pytest.mark.slow


def test_the_staged_failure_prints_no_traceback_before_the_greeting(demo):
    setting_up, _ = (demo.folder / "log").read_text().split("The agentconsole demo is at")
    assert "Traceback" not in setting_up


def test_each_role_has_a_link_and_every_page_says_that_the_model_is_scripted(demo):
    assert {"operator", "supervisor", "admin", "auditor"} <= demo.links.keys()
    with httpx.Client(base_url=demo.url, follow_redirects=True, trust_env=False, timeout=60) as web:
        assert "scripted model" in web.get("/accounts/login/").text
        for name, link in demo.links.items():
            assert f">{name}</b>" in web.get(link).text
        for path in ("/inbox", "/sessions", "/team", "/insights", "/policy", "/audit"):
            assert "scripted model" in web.get(path).raise_for_status().text
        assert web.get(demo.links["operator"].replace("operator", "admin")).status_code == 403


def test_the_printed_gateway_address_and_token_work(demo):
    printed = r"(http\S+/mcp/shop)\n  Authorization: (.+)"
    url, token = re.search(printed, (demo.folder / "log").read_text()).groups()
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_orders"}}
    headers = {"Authorization": token, "Accept": "application/json, text/event-stream"}
    answer = httpx.post(url, json=body, headers=headers, trust_env=False, timeout=60)
    assert "delivered" in answer.text


def test_the_demo_leaves_the_users_own_home_alone(demo):
    assert not (demo.folder / "real-home").exists()
    assert len(list(demo.folder.glob("*/console.sqlite3"))) == 1


def test_a_real_model_is_named_on_the_pages_and_called_only_for_a_visitor(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as vendor:
        key = {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{vendor.getsockname()[1]}/v1",
            "OPENAI_API_KEY": "invented",
        }
        with (
            running_demo(tmp_path, "--history", "2", "--model", "openai:tiny", **key) as demo,
            httpx.Client(base_url=demo.url, follow_redirects=True, trust_env=False) as web,
        ):
            web.timeout = 60
            inbox = web.get(demo.links["supervisor"]).text
            assert "the model openai:tiny" in inbox
            assert "Refund $480.00" in inbox
            assert not select.select([vendor], [], [], 0)[0]

            form = {"agent": "shop-support", "author": "customer", "message": "Hi"}
            web.post("/sessions/new", data=form, headers={"X-CSRFToken": web.cookies["csrftoken"]})

            vendor.settimeout(60)
            with vendor.accept()[0] as caller:
                assert caller.recv(25) == b"POST /v1/chat/completions"
                caller.sendall(b"HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n")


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
        ("--model openai:gpt-6.2-sol --traffic", "would call the model without end"),
        ("--model openai:gpt-6.2-sol", "OPENAI_API_KEY"),
        ("--port {taken}", "is in use"),
    ],
)
def test_a_demo_that_cannot_start_says_why_and_touches_nothing(tmp_path, options, said):
    (real := tmp_path / "console.sqlite3").write_text("real data")
    env = demo_environment(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        argv = [*CLI, "demo", *options.format(taken=taken.getsockname()[1]).split()]
        done = subprocess.run(argv, env=env, cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, said in done.stderr) == (1, True), done.stderr
    assert "Traceback" not in done.stderr
    assert (list(tmp_path.iterdir()), real.read_text()) == ([real], "real data")
