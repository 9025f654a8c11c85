import pytest

from agentconsole.core.problems import Forbidden, Invalid, NotFound
from interventions.controls import pauses


@pytest.fixture
def supervisor(console):
    return console.person("supervisor")


def test_a_paused_agent_asks_its_model_nothing_until_it_is_resumed(console, queue, supervisor):
    pauses.pause("agent", "support", by=supervisor, note="Incident")
    session = queue.call("find_order", order_id="7")
    assert (queue.model.requests, session.held_for) == ([], "supervisor paused the agent support.")

    pauses.resume("agent", "support", by=supervisor)
    assert console.settle(session).status == "idle"
    assert queue.audit("pause.started")[0]["comment"] == "Incident"
    assert len(queue.audit("pause.ended")) == 1


def test_a_paused_tool_does_not_run_even_when_approved_and_others_do(console, queue, supervisor):
    request = queue.request()
    pauses.pause("tool", "refund", by=supervisor)
    console.decide(request)
    queue.wait(3600)
    assert queue.call("find_order", order_id="7").status == "idle"
    assert queue.paid == []

    pauses.resume("tool", "refund", by=supervisor)
    console.settle()
    assert queue.paid == [50]


def test_suspending_allow_rules_asks_about_writes_and_leaves_reads_alone(
    console, queue, supervisor
):
    queue.rules({"then": "allow"})
    pauses.pause("allow_rules", by=supervisor)
    queue.refund("1")
    assert queue.call("find_order", order_id="7").status == "idle"
    pauses.resume("allow_rules", by=supervisor)
    queue.refund("2")
    assert (queue.paid, console.request().args["amount"]) == ([2], "1")


def test_pausing_twice_is_one_pause(queue, supervisor):
    queue.at_once(*[lambda: pauses.pause("tool", " refund ", by=supervisor)] * 3)
    assert [each.name for each in pauses.in_force(by=supervisor)] == ["refund"]
    assert len(queue.audit("pause.started")) == 1


def test_a_bad_pause_is_refused(console, supervisor):
    with pytest.raises(Forbidden):
        pauses.pause("agent", "support", by=console.person())
    with pytest.raises(Invalid, match="name: Name the tool"):
        pauses.pause("tool", "", by=supervisor)
    with pytest.raises(Invalid, match="scope: Must be one of"):
        pauses.pause("everything", by=supervisor)
    with pytest.raises(NotFound, match="not paused"):
        pauses.resume("agent", "support", by=supervisor)
