"""deploy/nginx.conf, with only its names, ports and paths changed, in front of a real console."""

import re
import ssl
import sys

import httpx
import pytest
import trustme
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.harness.commands import run, running
from tests.harness.frames import frames_until
from tests.harness.programs import find_program, free_port
from tests.harness.stack import CLI, PASSWORD, ROOT

pytestmark = pytest.mark.slow

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    include site.conf;
}
"""


@pytest.fixture(scope="module")
def site(stack, tmp_path_factory):
    """A second web process of the stack, behind TLS: its address, and a context that trusts it."""
    nginx = find_program("nginx", "/usr/sbin/nginx", package="nginx")
    folder, plain, secure, web = tmp_path_factory.mktemp("nginx"), *(free_port() for _ in range(3))
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "pem")
    config = re.sub(r"/etc/ssl/\S+pem", f"{folder}/pem", (ROOT / "deploy/nginx.conf").read_text())
    for example, ours in {
        "127.0.0.1:8000": f"127.0.0.1:{web}",
        "listen 80": f"listen 127.0.0.1:{plain}",
        "listen 443": f"listen 127.0.0.1:{secure}",
    }.items():
        config = config.replace(example, ours)
    (folder / "site.conf").write_text(config)
    (folder / "nginx.conf").write_text(NGINX)
    url = f"https://127.0.0.1:{secure}"
    env = stack.env | {"AGENTCONSOLE_PUBLIC_URL": url}
    with (
        running(nginx, "-p", folder, "-c", "nginx.conf", cwd=folder) as proxy,
        running(*CLI, "serve", "--port", web, cwd=tmp_path_factory.mktemp("web"), env=env) as serve,
    ):
        proxy.wait_for("event method")
        serve.wait_for("agentconsole is at")
        yield url, trust


def test_a_person_signs_in_over_tls_and_follows_a_session_on_a_websocket(stack, site):
    url, trust = site
    stack.add_person("remote", "operator", password=PASSWORD)
    with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as browser:
        page = browser.get("/accounts/login/")
        form = {"login": "remote", "password": PASSWORD}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        forged = browser.post(
            "/accounts/login/", data=form, headers={"Origin": "https://x.example"}
        )
        signed_in = browser.post("/accounts/login/", data=form, headers={"Origin": url})
        inbox = browser.get("/", follow_redirects=True)
        styles = browser.get(re.search(r'href="(/static/\S+\.css)"', inbox.text)[1])
        wrong_host = browser.get("/accounts/login/", headers={"Host": "x.example"})

    assert (forged.status_code, signed_in.status_code, wrong_host.status_code) == (403, 302, 400)
    assert (inbox.status_code, styles.status_code) == (200, 200)
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert all(cookie.secure for cookie in browser.cookies.jar)

    address = f"{url.replace('https', 'wss')}/ws/sessions/{stack.start_session('parrot', 'Hi')}"
    cookie = {"Cookie": f"agentconsole_session={browser.cookies['agentconsole_session']}"}
    options = {"ssl": trust, "additional_headers": cookie, "proxy": None, "open_timeout": 60}
    with connect(address, origin=url, **options) as socket:
        assert frames_until(socket, "turn.finished")[-1]["data"]["text"] == "Hi"
    for origin in ("https://x.example", url.replace("https", "http")):
        with pytest.raises(InvalidStatus, match="403"), connect(address, origin=origin, **options):
            pass


def test_djangos_deployment_check_is_clean_with_only_the_public_url(tmp_path):
    check = (sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=WARNING")

    done = run(*check, cwd=tmp_path, env={"AGENTCONSOLE_PUBLIC_URL": "https://console.example.com"})

    assert done.returncode == 0, done.stderr
