"""One `rediss://` URL serves Celery, Channels and redis-py, and each verifies the certificate."""

import json
import re
import sys

import pytest
import trustme

from tests.harness.commands import run, running
from tests.harness.frames import frames_until
from tests.harness.programs import find_program, free_port, wait_until
from tests.harness.stack import Stack

pytestmark = pytest.mark.slow

# Prints whether each of the three clients got through.
TRY_EACH_CLIENT = """
import asyncio, django, json
django.setup()
from channels.layers import get_channel_layer
from agentconsole.celery import ADVANCE, app
from agentconsole.monitoring import checks

def outcome(attempt):
    try:
        attempt()
    except Exception as error:
        return str(error)
    return "ok"

print(json.dumps([
    outcome(lambda: app.send_task(ADVANCE, ("none",), queue="unread")),
    outcome(lambda: asyncio.run(get_channel_layer().group_send("none", {"type": "none"}))),
    outcome(checks.broker),
]))
"""


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """The port of a Redis with a certificate for 127.0.0.1, and the file of its authority."""
    folder, port, authority = tmp_path_factory.mktemp("redis"), free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "pem")
    options = f"--port 0 --tls-port {port} --bind 127.0.0.1 --requirepass p/w"
    tls = "--tls-cert-file pem --tls-key-file pem --tls-auth-clients no"
    program = find_program("redis-server", package="redis")
    with running(program, *options.split(), *tls.split(), "--save", "", cwd=folder) as server:
        server.wait_for("Ready to accept")
        yield port, folder / "ca.pem"


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("127.0.0.1:{port}/0", "certificate verify failed"),
        ("localhost:{port}/0?ssl_ca_certs={ca}", "certificate verify failed: Hostname mismatch"),
        ("127.0.0.1:{port}?db=2&ssl_ca_certs={ca}&ssl_cert_reqs=CERT_REQUIRED&protocol=3", None),
        ("127.0.0.1:{port}/0?ssl_cert_reqs=CERT_NONE", None),
    ],
    ids=["untrusted", "another-name", "trusted", "verification-off"],
)
def test_all_three_clients_agree_on_a_certificate(redis, tmp_path, address, said):
    url = "rediss://:p%2Fw@" + address.format(port=redis[0], ca=redis[1])
    env = {"REDIS_URL": url, "DJANGO_SETTINGS_MODULE": "agentconsole.settings"}

    done = run(sys.executable, "-c", TRY_EACH_CLIENT, cwd=tmp_path, env=env)

    outcomes = json.loads(done.stdout or "null") or pytest.fail(done.stderr)
    if said:
        assert [said in outcome for outcome in outcomes] == [True] * 3, outcomes
        assert "ssl_ca_certs=" in outcomes[-1]
    else:
        assert outcomes == ["ok"] * 3


def test_a_worker_takes_tasks_and_streams_text_over_tls(redis, tmp_path):
    env = {"REDIS_URL": f"rediss://:p%2Fw@127.0.0.1:{redis[0]}/1?ssl_ca_certs={redis[1]}"}
    with Stack(tmp_path, production=False, env=env) as own:
        own.start("worker")
        session = own.start_session("slow-parrot")
        own.wait_for_event(session, "turn.finished")
        with own.socket(f"/ws/sessions/{session}", "shop") as socket:
            frames_until(socket, "turn.finished")
            own.api("shop").post(f"sessions/{session}/messages", json={"text": "Again"})
            frames = frames_until(socket, "turn.finished")

        assert any("delta" in frame["type"] for frame in frames)  # these travel only over Redis
        counted = r"agentconsole_tasks_total\S+ [1-9]"
        wait_until(lambda: re.search(counted, own.api("ada").get(f"{own.url}/metrics").text))
