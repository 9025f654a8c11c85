"""The guide's examples, on the production stack, with the reference filesystem server."""

import asyncio
import base64
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.harness.manual import defined_by, samples
from tests.harness.programs import find_program, free_port, wait_until
from tests.harness.stack import CLI, Stack

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # the first run fetches packages

NODE = Path(__file__).with_name("node")

# A write whose answer the test can keep back, so that a kill finds it under way.
SLOW_GATEWAY = """
import time
from pathlib import Path
from agentconsole import tool

@tool
def append(line: str):
    with Path("ledger").open("a") as ledger:
        print(line, file=ledger)
    while Path("stall").exists():
        time.sleep(0.05)

ledger = Gateway(name="ledger", tools=[append], hold_seconds=0)
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    npm, folder = find_program("npm", package="npm"), tmp_path_factory.mktemp("gateway")
    if not (NODE / "node_modules" / ".package-lock.json").exists():
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
        subprocess.run([npm, "ci", *options], cwd=NODE, check=True)
    (folder / "node_modules").symlink_to(NODE / "node_modules")
    for name in ("package.json", "drive.js"):
        shutil.copy(NODE / name, folder)
    for name, sample in zip(("official.js", "vercel.js"), samples("gateway", "js"), strict=True):
        (folder / name).write_text(sample)
    (folder / "agents.py").write_text(samples("gateway")[0] + SLOW_GATEWAY)
    (folder / "shared").mkdir()
    (folder / "shared" / "note.txt").write_text("Buy milk.")
    env = {"AGENTCONSOLE_LEASE_SECONDS": "3"}
    with Stack(folder, agents=[folder / "agents.py"], env=env) as running:
        yield running


@pytest.fixture(autouse=True)
def _environment(stack, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GATEWAY_URL", f"{stack.url}/mcp/files")
    monkeypatch.setenv("GATEWAY_TOKEN", stack.token("shop"))


def call(url, tool, args, **options):
    async def send():
        headers = {"Authorization": f"Bearer {os.environ['GATEWAY_TOKEN']}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            try:
                return await client.call_tool(tool, args, **options)
            except MCPError as error:
                return error

    return asyncio.run(send())


def open_requests(stack):
    return stack.api("ada").get("interrupts?status=open").json()["items"]


def test_three_clients_read_and_have_a_write_approved_modified_and_rejected(stack):
    clients, actions = ("python", "typescript", "vercel"), ("approve", "modify", "reject")
    targets = [f"{client}.{action}" for client in clients for action in actions]
    copy_note = defined_by(samples("gateway")[1])["copy_note"]
    with ThreadPoolExecutor(4) as threads:
        command = ["node", "drive.js", *targets[3:]]
        node = threads.submit(subprocess.check_output, command, cwd=stack.folder, timeout=150)
        python = {t: threads.submit(asyncio.run, copy_note("note.txt", t)) for t in targets[:3]}
        for _ in targets:
            request = wait_until(lambda: open_requests(stack))[0]
            action = request["args"]["path"].partition(".")[2]
            edit = {"args": request["args"] | {"content": "Buy tea."}} if action == "modify" else {}
            stack.decide(request, action, comment="We have milk.", **edit)
        told = json.loads(node.result()) | {t: "\n".join(r.result()) for t, r in python.items()}

    shared = stack.folder / "shared"
    for client in clients:
        assert "Successfully wrote" in told[f"{client}.approve"]
        assert (shared / f"{client}.approve").read_text() == "Buy milk."
        assert "A reviewer changed the arguments" in told[f"{client}.modify"]
        assert (shared / f"{client}.modify").read_text() == "Buy tea."
        assert "rejected this call. Their comment: We have milk." in told[f"{client}.reject"]
        assert not (shared / f"{client}.reject").exists()


def test_a_servers_image_and_structured_result_pass_through(stack):
    (stack.folder / "shared" / "dot.png").write_bytes(image := b"\x89PNG\r\n" + bytes(200_000))
    result = call(f"{stack.url}/mcp/files", "read_media_file", {"path": "dot.png"})
    assert base64.b64decode(result.content[0].data) == image
    assert result.structured_content["content"][0]["mimeType"] == "image/png"


def test_a_client_that_times_out_gets_its_result_from_another_web_process(stack):
    args, port = {"path": "late.txt", "content": "Late."}, free_port()
    stack._spawn("web-2", *CLI, "serve", "--port", str(port))

    def give_up():
        answer = call(f"{stack.url}/mcp/files", "write_file", args, read_timeout_seconds=0.5)
        assert isinstance(answer, MCPError)
        return open_requests(stack)

    wait_until(give_up)
    (request,) = give_up()
    stack.decide(request, "approve")
    wait_until((written := stack.folder / "shared" / "late.txt").exists)
    wait_until(lambda: "agentconsole is at" in stack.log("web-2"))
    written.unlink()

    result = call(f"http://127.0.0.1:{port}/mcp/files", "write_file", args)
    assert "Successfully wrote" in result.content[0].text
    assert (written.exists(), open_requests(stack)) == (False, [])


def test_a_kill_in_mid_write_asks_a_person_and_repeats_nothing(stack):
    def append():
        return call(f"{stack.url}/mcp/ledger", "append", {"line": "paid"}).content[0].text

    (stack.folder / "stall").touch()
    assert "waiting for a person" in append()
    stack.decide(open_requests(stack)[0], "approve")
    ledger = stack.folder / "ledger"
    wait_until(lambda: ledger.exists() and ledger.read_text())
    stack.kill("web", "worker-1")
    stack.start("web", "worker-1")

    (request,) = wait_until(lambda: open_requests(stack))
    assert "outcome of this call is unknown" in append()
    stack.decide(request, "answer", value="It is in the ledger.")
    assert (append(), ledger.read_text()) == ("It is in the ledger.", "paid\n")
