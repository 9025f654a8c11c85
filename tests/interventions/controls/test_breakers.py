import pytest

from agentconsole import Agent, ToolError
from agentconsole.providers import ScriptedModel
from agentconsole.sdk.model import ModelError
from interventions.controls import breakers

pytestmark = pytest.mark.usefixtures("queue")


@pytest.fixture
def look_up(queue):
    def run(failure=None, times=1):
        queue.failures += [failure] * times if failure else []
        return [queue.call("find_order", order_id="7") for _ in range(times)][-1]

    return run


@pytest.fixture
def open_breakers(console):
    return lambda: [each.name for each in breakers.open_now(by=console.person())]


def test_the_sixth_failure_in_a_row_opens_a_breaker_and_sessions_wait(look_up, open_breakers):
    look_up(OSError(), times=5)
    assert open_breakers() == []
    look_up(OSError())
    assert open_breakers() == ["find_order"]
    assert "find_order keeps failing" in look_up().held_for


def test_a_success_or_a_quiet_minute_starts_the_count_again(queue, look_up, open_breakers):
    look_up(OSError(), times=5)
    look_up()
    look_up(OSError(), times=5)
    queue.wait(61)
    look_up(OSError())
    assert open_breakers() == []


def test_a_tool_error_never_counts(look_up, open_breakers):
    look_up(ToolError("No such order"), times=7)
    assert open_breakers() == []


def test_one_trial_at_a_time_backs_off_and_then_closes_it(console, queue, look_up, open_breakers):
    look_up(OSError(), times=6)
    waiting = [look_up() for _ in range(4)]

    def finished():
        return [console.status(each) for each in waiting].count("idle")

    [breaker] = breakers.open_now(by=console.person())
    assert (breaker.retry_at - breaker.opened_at).total_seconds() == 5

    queue.failures.append(OSError())
    queue.wait(5)
    assert (finished(), open_breakers()) == (1, ["find_order"])
    queue.wait(5)
    assert finished() == 1
    queue.wait(5)
    assert (finished(), open_breakers()) == (4, [])
    assert len(queue.audit("breaker.opened")) == len(queue.audit("breaker.closed")) == 1


def test_unknown_outcomes_count_against_a_write(queue, open_breakers):
    queue.rules({"then": "allow"})
    queue.failures += [TimeoutError()] * 6
    for _ in range(7):
        queue.refund()
    assert (len(queue.paid), open_breakers()) == (6, ["refund"])


class Flaky(ScriptedModel):
    def __init__(self, name, error):
        super().__init__(lambda request: self.error or "Hello.", name=name)
        self.error = error


def test_sessions_wait_for_a_model_that_is_down_rather_than_fail(console, open_breakers):
    model = Flaky("flaky", ModelError("Overloaded", transient=True))
    sessions = [console.start(Agent(name="chat", model=model)) for _ in range(8)]
    assert [each.status for each in sessions].count("failed") == 5
    assert (open_breakers(), len(model.requests)) == (["flaky"], 6)

    model.error = None
    console.advance(5)
    assert [console.status(each) for each in sessions[5:]] == ["idle"] * 3


def test_a_request_that_the_model_refuses_says_nothing_of_its_health(console, open_breakers):
    agent = Agent(name="chat", model=Flaky("flaky", ModelError("Bad request")))
    assert [console.start(agent).status for _ in range(7)] == ["failed"] * 7
    assert open_breakers() == []


def test_an_agent_with_a_working_fallback_is_not_held(console):
    down = Flaky("down", ModelError("Overloaded", transient=True))
    agent = Agent(name="chat", model=[down, Flaky("spare", None)])
    assert [console.start(agent).status for _ in range(8)] == ["idle"] * 8


def test_a_list_of_fallbacks_that_all_failed_recovers_with_any_of_them(console):
    first, spare = (Flaky(name, ModelError("Overloaded", transient=True)) for name in "ab")
    sessions = [console.start(Agent(name="chat", model=[first, spare])) for _ in range(8)]
    spare.error = None
    console.advance(5)
    assert [console.status(each) for each in sessions[5:]] == ["idle"] * 3
