import pytest

from tests.harness.commands import run
from tests.harness.stack import CLI, Stack
from tests.release.store import AGENTS, ENV, STORED


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
def test_a_releases_database_migrates_and_its_waiting_sessions_resume(archive, tmp_path):
    stack = Stack(tmp_path, production=False, agents=AGENTS, env=ENV)
    assert run(*CLI, "restore", archive, cwd=tmp_path, env=stack.env).returncode == 0

    with stack:
        question, refund = stack.api("ada").get("interrupts?status=open").json()["items"]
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
