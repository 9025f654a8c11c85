"""Redis and PostgreSQL go away and come back, and no process of ours is restarted."""

import signal
from contextlib import contextmanager

import psycopg
import redis

from tests.harness.frames import frames_until
from tests.harness.programs import wait_until


@contextmanager
def without(stack, part):
    stack.kill(part)
    try:
        yield
    finally:
        stack.start(part)
        # The web process goes on refusing for a moment after the database is back.
        wait_until(lambda: stack.api("shop").get(f"{stack.url}/healthz").is_success)


def ledger(stack, session):
    path = stack.folder / f"ledger-{session}"
    return path.read_text().split() if path.exists() else []


def broker(stack):
    return redis.Redis(port=stack.ports["redis"])


def tasks_run(stack):
    lines = stack.api("audrey").get(f"{stack.url}/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith("agentconsole_tasks_t"))


def hears_deltas(stack):
    """Text deltas are never stored, so only a push can bring one."""
    session = stack.start_session("slow-parrot")
    with stack.socket(f"/ws/sessions/{session}", "shop") as socket:
        frames_until(socket, "turn.finished")
        stack.api("shop").post(f"sessions/{session}/messages", json={"text": "Say this slowly"})
        return any("seq" not in frame for frame in frames_until(socket, "turn.finished"))


def test_with_redis_down_a_decision_is_accepted_acted_on_and_streamed(stack):
    session = stack.start_session("treasurer")
    request = stack.wait_for_request(session)

    with stack.socket(f"/ws/sessions/{session}", "shop") as old, without(stack, "redis"):
        stack.decide(request, "approve")
        with stack.socket(f"/ws/sessions/{session}", "shop") as new:
            streams = [frames_until(socket, "turn.finished") for socket in (old, new)]
        ready = stack.api("shop").get(f"{stack.url}/readyz")
        assert stack.api("shop").get(f"{stack.url}/healthz").status_code == 200

    assert ledger(stack, session) == ["5"]
    for frames in streams:
        assert [frame for frame in frames if "seq" in frame] == stack.events(session)
    assert (ready.status_code, ready.json()["redis"]) == (503, False)
    wait_until(lambda: hears_deltas(stack))
    wait_until(lambda: any(c["cmd"] == "brpop" for c in broker(stack).client_list()))


def test_a_redis_that_hangs_holds_up_no_request(stack):
    stack.signal("redis", signal.SIGSTOP)
    try:
        sessions = [stack.start_session("parrot") for _ in range(3)]
        endings = [stack.wait_for_event(session, "turn.finished") for session in sessions]
    finally:
        stack.signal("redis", signal.SIGCONT)

    assert [ending["data"]["reason"] for ending in endings] == ["completed"] * 3
    wait_until(lambda: hears_deltas(stack))


def test_with_the_database_down_requests_get_503_and_a_result_is_kept(stack):
    session = stack.start_session("treasurer")
    hold = stack.folder / f"hold-{session}"
    hold.touch()
    stack.decide(stack.wait_for_request(session), "approve")
    wait_until(lambda: ledger(stack, session))
    api, cookie = stack.api("shop"), {"Cookie": "=".join(stack.cookie("olga"))}

    with stack.socket(f"/ws/sessions/{session}", "shop") as socket:
        with without(stack, "postgres"):
            hold.unlink()
            answers = [
                api.get(f"sessions/{session}"),
                api.post("sessions", json={}, headers={"Idempotency-Key": "k"}),
                api.get(f"{stack.url}/healthz"),
                api.get(f"{stack.url}/", headers=cookie),
            ]
        frames = frames_until(socket, "turn.finished")

    assert [answer.status_code for answer in answers] == [503] * 4
    assert all("The database is not answering" in answer.text for answer in answers)
    assert [frame for frame in frames if "seq" in frame] == stack.events(session)
    assert [event["data"]["outcome"] for event in stack.events(session, "call.finished")] == ["ok"]
    assert ledger(stack, session) == ["5"]


def test_connections_that_the_server_ended_are_replaced_unnoticed(stack):
    with psycopg.connect(stack.postgres.url) as admin:
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE application_name = 'agentconsole'"
        )

    assert [stack.api("shop").get("agents").status_code for _ in range(20)] == [200] * 20


def test_a_task_that_comes_again_runs_nothing_again(stack):
    session = stack.start_session("treasurer")
    stack.decide(stack.wait_for_request(session), "approve")
    again = """
        from agentconsole.celery import ADVANCE, app
        for _ in range(20):
            app.send_task(ADVANCE, (session,))
    """

    before = tasks_run(stack)
    stack.python(again, session=session)
    stack.wait_for_event(session, "turn.finished")
    stack.python(again, session=session)
    wait_until(lambda: tasks_run(stack) >= before + 40)

    assert ledger(stack, session) == ["5"]
    assert len(stack.events(session, "turn.finished")) == 1


def test_turns_and_sockets_return_their_connections_and_share_those_to_redis(stack):
    wait_until(lambda: hears_deltas(stack))
    with broker(stack) as client:
        before = client.info("stats")["total_connections_received"]
        for _ in range(20):  # more than a pool holds
            session = stack.start_session("parrot")
            with stack.socket(f"/ws/sessions/{session}", "shop") as socket:
                frames_until(socket, "turn.finished")
        opened = client.info("stats")["total_connections_received"] - before

    assert opened < 10


def test_a_quiet_subscription_outlives_the_redis_clients_socket_timeout(stack):
    def is_old(client):
        return client["sub"] != "0" and int(client["age"]) > 6

    with stack.socket(f"/ws/sessions/{stack.start_session('parrot')}", "shop"):
        wait_until(lambda: any(map(is_old, broker(stack).client_list())))


def test_a_tool_that_hangs_times_out_although_celerys_threads_have_no_limit(stack):
    session = stack.start_session("stuck-teller")

    assert stack.wait_for_event(session, "turn.finished")["data"]["text"] == "No answer."
    assert stack.events(session, "call.finished")[0]["data"]["outcome"] != "ok"


def test_postgresql_ends_the_transaction_of_a_frozen_process_with_its_lease(stack):
    setting = """
        from django.db import connection, transaction
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SHOW idle_in_transaction_session_timeout")
            (result,) = cursor.fetchone()
    """

    assert stack.python(setting) == "30s"
