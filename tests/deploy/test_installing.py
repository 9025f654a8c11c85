"""Installed in a new environment, away from the checkout, the demo runs with its styles."""

import re
import shutil
import sys

import httpx
import pytest

from tests.harness.commands import run, running
from tests.harness.programs import find_program
from tests.harness.stack import ROOT

pytestmark = pytest.mark.slow


def must(*command, cwd):
    done = run(*command, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def a_wheel(uv, folder):
    must(uv, "build", "--wheel", "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def a_git_url(uv, folder):
    """Of the files as they are now, committed or not."""
    copy = folder / "repository"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "tests", "docs")
    shutil.copytree(ROOT, copy, ignore=ignored)
    shutil.copy(ROOT / ".gitignore", copy)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for step in (("init",), ("add", "."), (*author, "commit", "--no-gpg-sign", "-m", "Copy")):
        must("git", *step, cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.timeout(400)
@pytest.mark.parametrize("source", [a_wheel, a_git_url])
def test_an_installed_copy_runs_the_demo(source, tmp_path):
    uv = find_program("uv", str(ROOT / ".tools/bin/uv"), package="uv")
    locked = tmp_path / "locked.txt"
    must(uv, "export", "--frozen", "--no-hashes", "--no-emit-project", "-o", locked, cwd=ROOT)
    must(uv, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    install = (uv, "pip", "install", "--python", "venv", "--constraints", locked)
    must(*install, source(uv, tmp_path), cwd=tmp_path)
    command = tmp_path / "venv/bin/agentconsole"

    must(command, "init", "starter", cwd=tmp_path)
    with (
        running(command, "demo", "--port=0", "--history=0", cwd=tmp_path) as demo,
        httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as browser,
    ):
        inbox = browser.get(demo.wait_for(r"http://\S+/demo/sign-in/\S+")[0])
        links = set(re.findall(r'"(/static/[^"#]+)', inbox.text))
        statuses = {browser.get(inbox.url.join(link)).status_code for link in links}

    assert "Refund" in inbox.text
    assert {link.rpartition(".")[2] for link in links} >= {"css", "js", "svg"}
    assert statuses == {200}
