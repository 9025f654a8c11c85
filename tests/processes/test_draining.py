import pytest

from tests.harness.programs import wait_until
from tests.harness.stack import ROOT, Stack

pytestmark = pytest.mark.slow


@pytest.fixture(params=["worker-1", "web"])
def runner(request, tmp_path):
    """A stack, and the part of it that runs the turns."""
    if request.param != "web":
        yield request.getfixturevalue("stack"), request.param
        return
    with Stack(tmp_path, production=False, agents=[ROOT / "tests/agents/plumbing.py"]) as embedded:
        yield embedded, "web"


def test_sigterm_lets_a_running_write_finish_and_hands_the_lease_back(runner):
    stack, part = runner
    session = stack.start_session("treasurer")
    hold, ledger = stack.folder / f"hold-{session}", stack.folder / f"ledger-{session}"
    hold.touch()
    stack.decide(stack.wait_for_request(session), "approve")
    wait_until(ledger.exists)
    seen = len(stack.log(part))

    try:
        stack.processes[part].terminate()
        wait_until(lambda: "Stopping." in stack.log(part)[seen:])
        hold.unlink()
        status = stack.processes[part].wait(60)
        lease = stack.python(
            "from sessions.models import Session; result = Session.objects.get(id=id).lease_until",
            id=session,
        )
    finally:
        stack.kill(part)
        stack.start(part)

    assert (status, lease) == (0, None)
    assert stack.wait_for_event(session, "turn.finished")["data"]["text"] == "It is sent."
    assert [event["data"]["kind"] for event in stack.events(session, "interrupt.opened")] == [
        "approval"
    ]
    assert ledger.read_text() == "5\n"
    assert "Traceback" not in stack.log(part)[seen:]
