import json
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus

from tests.harness.frames import frames_until
from tests.harness.programs import wait_until


def test_an_oversized_body_is_refused_before_it_is_sent(stack):
    with socket.create_connection(("127.0.0.1", stack.ports["web"]), 60) as connection:
        connection.sendall(
            b"POST /api/v1/sessions HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999\r\n\r\n"
        )
        head, _, body = connection.recv(4096).partition(b"\r\n\r\n")

    assert head.startswith(b"HTTP/1.1 413")
    assert json.loads(body)["detail"] == "A request's body may have 32,000,000 bytes."


def test_an_oversized_body_of_unstated_length_is_refused(stack):
    chunks = (bytes(1_000_000) for _ in range(33))

    assert stack.api("shop").post("sessions", content=chunks).status_code == 413
    assert stack.api("shop").get("agents").status_code == 200


def test_a_wrong_method_gets_problem_details(stack):
    answer = stack.api("shop").delete("agents")

    assert (answer.json()["status"], answer.headers["Allow"]) == (405, "GET")


def test_a_user_may_hold_a_hundred_websockets(stack):
    stack.add_person("many-tabs", "operator")
    path = f"/ws/sessions/{stack.start_session('parrot')}?after=99"

    def opens(name):
        try:
            with stack.socket(path, name):
                return True
        except InvalidStatus:
            return False

    with ExitStack() as held:
        for _ in range(100):
            last = held.enter_context(stack.socket(path, "many-tabs"))
        assert (opens("many-tabs"), opens("olga")) == (False, True)
        last.close()
        wait_until(lambda: opens("many-tabs"))


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads memory from /proc")
def test_readers_that_stall_cost_little_memory_and_then_miss_nothing(stack):
    def megabytes():
        status = Path(f"/proc/{stack.processes['web'].pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) / 1000

    session = stack.start_session("parrot")
    stack.wait_for_event(session, "turn.finished")
    path, events = f"/ws/sessions/{session}", 600
    flood = """
        from sessions.log import append, events
        for number in range(count):
            with append.locked_log(session) as locked:
                locked.append(events.SessionHeld(reason="x" * 40_000))
        with append.locked_log(session) as locked:
            locked.append(events.TurnFinished(reason="completed"))
    """

    stalling = {"max_queue": 1, "close_timeout": 0, "ping_interval": None}  # it reads no pong

    with ExitStack() as held:
        reader, *stalled = (
            held.enter_context(stack.socket(path, "shop", **stalling)) for _ in range(13)
        )
        first = frames_until(reader, "turn.finished")[-1]["seq"]
        before = megabytes()
        stack.python(flood, session=session, count=events)
        frames_until(reader, "turn.finished")
        grown = megabytes() - before
        late = frames_until(stalled[0], "turn.finished") + frames_until(stalled[0], "turn.finished")

    assert grown < 120  # of the 290 MB that they are owed
    assert [frame["seq"] for frame in late if "seq" in frame] == [*range(1, first + events + 2)]
