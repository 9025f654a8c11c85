import socket
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

POLLS = 40  # more than the web process has database connections


def test_long_polls_hold_no_thread_and_no_database_connection(stack):
    request = stack.wait_for_request(stack.start_session("treasurer"))
    threads = Path(f"/proc/{stack.processes['web'].pid}/task")
    before = len(list(threads.glob("*")))
    head = (
        f"GET /api/v1/interrupts/{request['id']}?wait=120 HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer {stack.token('olga')}\r\nConnection: close\r\n\r\n"
    )
    with ExitStack() as cleanup:
        answers = []
        for _ in range(POLLS):
            poll = socket.create_connection(("127.0.0.1", urlsplit(stack.url).port), 120)
            cleanup.enter_context(poll).sendall(head.encode())
            answers.append(cleanup.enter_context(poll.makefile("rb")))
        waited = stack.api("omar").get(f"interrupts/{request['id']}", params={"wait": 0.5})

        assert waited.json()["status"] == "open"
        assert len(list(threads.glob("*"))) < before + POLLS / 2
        stack.decide(request, "reject")
        assert all(b'"status":"rejected"' in answer.read() for answer in answers)
