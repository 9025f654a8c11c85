import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.harness.frames import frames_until


def test_a_socket_sends_what_the_list_gives_from_any_point(stack):
    session = stack.start_session("parrot", "One")
    stack.wait_for_event(session, "turn.finished")

    with stack.socket(f"/ws/sessions/{session}?after=2", "shop") as socket:
        frames = frames_until(socket, "turn.finished")
        stack.api("shop").post(f"sessions/{session}/messages", json={"text": "Two \u2028 退款"})
        frames += frames_until(socket, "turn.finished")

    assert [frame for frame in frames if "seq" in frame] == stack.events(session)[2:]


def test_events_whose_push_was_lost_arrive_at_the_next_push_or_silence(stack):
    session = stack.start_session("parrot")
    last = stack.wait_for_event(session, "turn.finished")["seq"]
    append = """
        from unittest.mock import patch
        from sessions.log import append, events, frames
        for pushed in pushes:
            publish = frames.publish_on_commit if pushed else lambda *lost: None
            with patch.object(frames, "publish_on_commit", publish):
                with append.locked_log(session) as locked:
                    locked.append(events.SessionHeld(reason="A test"))
    """

    with stack.socket(f"/ws/sessions/{session}?after={last}", "shop") as socket:
        stack.python(append, session=session, pushes=[False, True, False])
        seqs = [frames_until(socket, "session.held")[-1]["seq"] for _ in range(3)]

    assert seqs == [last + 1, last + 2, last + 3]


def test_a_socket_is_refused_to_nobody_to_another_service_and_to_another_site(stack):
    path = f"/ws/sessions/{stack.start_session('parrot')}"
    stack.add_person("rival", "service")
    cookie = {"Cookie": "=".join(stack.cookie("olga"))}

    for attempt in (
        {},
        {"name": "rival"},
        {"headers": cookie},
        {"headers": cookie, "origin": "http://127.0.0.1:1"},
    ):
        with pytest.raises(InvalidStatus, match="403"), stack.socket(path, **attempt):
            pass
    with stack.socket(path, headers=cookie, origin=stack.url) as socket:
        assert json.loads(socket.recv(60))["seq"] == 1


def test_a_made_up_position_closes_the_socket_as_invalid(stack):
    path = f"/ws/sessions/{stack.start_session('parrot')}?after=-1"

    with stack.socket(path, "shop") as socket, pytest.raises(ConnectionClosed) as closed:
        socket.recv(60)

    assert closed.value.rcvd.code == 4422


def test_an_unknown_path_is_refused(stack):
    with pytest.raises(InvalidStatus, match="403"), stack.socket("/ws/nowhere", "shop"):
        pass
